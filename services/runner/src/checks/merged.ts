// `pr:REF merged`. However many sessions have such a check, a repository is polled once for all.
import type { PullRequestHead, PullRequestReading } from "@bestir/core";
import {
  Git,
  gitHubRemotes,
  knownHost,
  type PullRequestWatch,
  pageAt,
  pullOfBranch,
  type Wish,
} from "@bestir/git";
import type { Finding } from "@bestir/protocol";
import { pause } from "@bestir/runtime";
import { type CheckOptions, found, NO_GITHUB_REMOTE, pending } from "./programs.ts";

/** A check is followed for this many polls after it was last looked at, and a little longer. */
const FOLLOWED_POLLS = 2;
const FOLLOWED_EXTRA_MS = 10_000;

interface Followed {
  reading?: PullRequestReading<PullRequestHead>;
  readonly firstRead: AbortController;
  readonly expiry: NodeJS.Timeout;
  stop(): void;
}

export class MergeChecks {
  readonly #watch: PullRequestWatch;
  readonly #followedMs: number;
  readonly #followed = new Map<string, Followed>();

  constructor(watch: PullRequestWatch, pollMs: number) {
    this.#watch = watch;
    this.#followedMs = FOLLOWED_POLLS * pollMs + FOLLOWED_EXTRA_MS;
  }

  /** `ref` is a number, a URL or a branch. No answer is older than the `done` at `seq`. */
  async look(ref: string, seq: number, setting: CheckOptions): Promise<Finding> {
    const key = `${seq} ${ref}`;
    let followed = this.#followed.get(key);
    if (followed === undefined) {
      const wish = await wishFor(ref, setting);
      if (wish === null) return found("unknown", NO_GITHUB_REMOTE);
      followed = this.#follow(key, wish);
    }
    followed.expiry.refresh();
    const signals = [followed.firstRead.signal, setting.signal ?? []].flat();
    await pause(setting.timeoutMs, AbortSignal.any(signals));
    const finding = findingOf(followed.reading);
    if (finding.result !== "unknown") followed.stop();
    return finding;
  }

  stop(): void {
    for (const { stop } of this.#followed.values()) stop();
  }

  #follow(key: string, wish: Wish): Followed {
    const stop = (): void => {
      unfollow();
      clearTimeout(followed.expiry);
      followed.firstRead.abort();
      if (this.#followed.get(key) === followed) this.#followed.delete(key);
    };
    const expiry = setTimeout(stop, this.#followedMs);
    const followed: Followed = { firstRead: new AbortController(), expiry, stop };
    const unfollow = this.#watch.followHead(wish, (reading) => {
      followed.reading = reading;
      followed.firstRead.abort();
    });
    this.#followed.set(key, followed);
    return followed;
  }
}

function findingOf(reading: Followed["reading"]): Finding {
  if (reading === undefined) return pending("GitHub has yet to be asked");
  if (reading.kind === "absent") return found("fail", "there is no such pull request");
  if (reading.kind === "unavailable") return found("unknown", "gh gave no answer", reading.detail);
  const { state, url } = reading.value;
  if (state === "open") return pending("it is open", url);
  return state === "merged"
    ? found("pass", "it is merged", url)
    : found("fail", "it was closed without being merged", url);
}

/** Null if it is on no GitHub that `gh` knows. */
async function wishFor(ref: string, { cwd, env }: CheckOptions): Promise<Wish | null> {
  const page = pageAt(ref);
  const inUrl = /^pull\/(\d{1,9})\b/.exec(page?.rest ?? "")?.[1];
  if (page && inUrl) {
    const isKnown = (await knownHost(page.repository.host, env)) !== null;
    return isKnown
      ? { repository: page.repository, env, pull: Number(inUrl), isAwaited: true }
      : null;
  }
  const remotes = await gitHubRemotes(cwd, env);
  if (remotes === null) return null;
  const wish = { repository: remotes.repository, env, isAwaited: true };
  if (/^\d{1,9}$/.test(ref)) return { ...wish, pull: Number(ref) };
  const [, owner, branch] = /^([^:]+):(.+)$/.exec(ref) ?? [];
  if (owner && branch) return { ...wish, pull: { branch, owners: [owner.toLowerCase()] } };
  const pull = pullOfBranch(remotes, ref);
  if (typeof pull === "number") return { ...wish, pull };
  const tip = (await new Git(cwd, env).commitOf(`refs/heads/${ref}`)) ?? undefined;
  return { ...wish, pull: { ...pull, tip, orAnyFork: tip === undefined } };
}

// The checks that ask GitHub: `pr:REF merged` and `run:REF green`.
import { ciOf, isFailure, type PullRequestHead, type PullRequestReading } from "@bestir/core";
import {
  type Access,
  findCommit,
  Git,
  type GitHub,
  GitHubError,
  gitHubRemotes,
  knownHost,
  type PullRequestWatch,
  pageAt,
  pullOfBranch,
  type Run,
  readRun,
  readRuns,
  type Wish,
} from "@bestir/git";
import type { Finding } from "@bestir/protocol";
import { pause } from "@bestir/runtime";
import { type CheckOptions, found, gitPushed, pending } from "./programs.ts";

const NO_GITHUB_REMOTE = "it is on no GitHub host that gh is logged in to";
/** A check is followed for this many polls after it was last looked at, and a little longer. */
const FOLLOWED_POLLS = 2;
const FOLLOWED_EXTRA_MS = 10_000;

interface Followed {
  reading?: PullRequestReading<PullRequestHead>;
  readonly firstRead: AbortController;
  readonly expiry: NodeJS.Timeout;
  stop(): void;
}

/** However many sessions have such a check, a repository is polled once for all. */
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

/** `ref` is the id or URL of one run, or a branch, tag or commit for all of its workflows. */
export function runGreen(gitHub: GitHub, ref: string, setting: CheckOptions): Promise<Finding> {
  return lookAtRuns(gitHub, ref, setting).catch((error: unknown) => {
    if (!(error instanceof GitHubError)) throw error;
    return found("unknown", "gh gave no answer", error.message);
  });
}

async function lookAtRuns(gitHub: GitHub, ref: string, setting: CheckOptions): Promise<Finding> {
  const { cwd, env, signal } = setting;
  const page = pageAt(ref);
  const id = /^actions\/runs\/(\d+)/.exec(page?.rest ?? "")?.[1];
  if (page && id) {
    if ((await knownHost(page.repository.host, env)) === null)
      return found("unknown", NO_GITHUB_REMOTE);
    const run = await readRun({ gitHub, repository: page.repository, env, signal }, id);
    return run === null ? found("unknown", "GitHub shows no such run") : verdictOn([run]);
  }

  // Git is asked first: a commit's short id can be all digits, and just after a push a branch's
  // newest runs are still those of the commit before.
  const commit = await new Git(cwd, env, { signal }).commitOf(ref);
  const pushed = commit === null ? null : await gitPushed(commit, setting);
  if (pushed !== null && pushed.result !== "pass") return pushed;
  const remotes = await gitHubRemotes(cwd, env);
  if (remotes === null) return found("unknown", NO_GITHUB_REMOTE);
  const access = { gitHub, repository: remotes.repository, env, signal };
  if (commit !== null) return verdictOn(await readRuns(access, { head_sha: commit }));
  const runs = await runsOnlyGitHubKnows(access, ref);
  // It may be mistyped, but it may also be a branch that someone else has yet to push.
  return runs.length > 0
    ? verdictOn(runs)
    : pending("nothing has run, and git knows no such name here. Check its spelling");
}

async function runsOnlyGitHubKnows(access: Access, ref: string): Promise<Run[]> {
  const run = /^\d+$/.test(ref) ? await readRun(access, ref) : null;
  if (run !== null) return [run];
  const commit = /^[0-9a-f]{7,64}$/i.test(ref) ? await findCommit(access, ref) : null;
  return readRuns(access, commit === null ? { branch: ref } : { head_sha: commit });
}

function verdictOn(runs: readonly Run[]): Finding {
  const { verdict, results } = ciOf(runs);
  const listed = (some: readonly Run[]): string =>
    some.map(({ title, state, url }) => `${title}: ${state} ${url}`).join("\n");
  const counted = runs.filter((run) => results.includes(run));
  switch (verdict) {
    case "pass":
      return found("pass", "every run has succeeded", listed(counted));
    case "fail":
      return found("fail", "a run has not succeeded", listed(counted.filter(isFailure)));
    case "held":
      return found("unknown", "a run waits for a maintainer to approve it", listed(counted));
    case "pending":
      return pending("a run is under way", listed(counted));
    default:
      return pending("nothing has run");
  }
}

import { hintConcerns } from "@bestir/core";
import type { GitHubHint, PrResult, PullRequest } from "@bestir/protocol";
import { PollTimer } from "@bestir/runtime";
import pLimit from "p-limit";
import type { GitReading } from "./read-git.ts";
import { hostOf } from "./read-git.ts";
import { readPullRequest } from "./read-pull-request.ts";
import { type Subscribe, shareWatches } from "./shared-watch.ts";

const PR_POLL_MS = 30_000;
/** Each failure in a row doubles the wait, up to this many times the usual one. */
const PR_BACKOFF_FACTOR_MAX = 16;
const GH_TIMEOUT_MS = 15_000;
/** The rest wait their turn, at most one for each branch. */
const GH_CALLS_AT_ONCE_MAX = 4;

export type PullRequestSensorOptions = {
  env?: NodeJS.ProcessEnv;
  pollMs?: number;
  timeoutMs?: number;
  /** Each poll that runs puts its listener here. */
  hintListeners?: Set<(hint: GitHubHint) => void>;
};

/**
 * Follows the pull request for a git reading. Make one for the whole producer, so that terminals on
 * one branch share a poll. It never says `pending`: only the caller knows if an older answer stands.
 */
export function createPullRequestSensor(
  options: PullRequestSensorOptions = {},
): Subscribe<GitReading, PrResult> {
  const { env = process.env, pollMs = PR_POLL_MS, timeoutMs = GH_TIMEOUT_MS } = options;
  const inTurn = pLimit(GH_CALLS_AT_ONCE_MAX);

  return shareWatches((reading, publish) => {
    const stopping = new AbortController();
    const { signal } = stopping;

    async function poll(cwd: string, branch: string): Promise<void> {
      const timer = new PollTimer();
      let known: PullRequest | null = null;
      const onHint = (hint: GitHubHint): void => {
        if (hintConcerns(hint, branch, known)) timer.hurry();
      };
      options.hintListeners?.add(onHint);
      signal.addEventListener("abort", () => options.hintListeners?.delete(onHint));

      for (let failures = 0; !signal.aborted; ) {
        const ask = () =>
          signal.aborted ? null : readPullRequest({ cwd, env, timeoutMs, signal });
        const result = await inTurn(ask);
        if (!result || signal.aborted) return;
        publish(result);
        failures = result.kind === "ok" || result.kind === "absent" ? 0 : failures + 1;
        if (result.kind === "ok") known = result.value;
        await timer.wait(pollDelayMs(pollMs, failures), signal);
      }
    }

    const { git, error } = reading;
    if (error !== undefined) publish({ kind: "unavailable", code: "unknown", detail: error });
    else if (git === null) publish({ kind: "absent" });
    else if (!mayBeGitHub(git.remoteUrl, env)) publish({ kind: "unsupported" });
    else if (git.branch === null) publish({ kind: "absent" });
    else void poll(git.repoRoot, git.branch);
    return () => stopping.abort();
  });
}

export function pollDelayMs(pollMs: number, failures: number): number {
  return pollMs * Math.min(2 ** failures, PR_BACKOFF_FACTOR_MAX);
}

/** Enterprise servers and ssh aliases are mostly named after GitHub. gh has the last word. */
function mayBeGitHub(remoteUrl: string | null, env: NodeJS.ProcessEnv): boolean {
  const host = remoteUrl === null ? null : hostOf(remoteUrl);
  return host !== null && (/github|\.ghe\.com$/.test(host) || host === env.GH_HOST?.toLowerCase());
}

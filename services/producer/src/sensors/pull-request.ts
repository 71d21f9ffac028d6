import { pullRequestView } from "@bestir/core";
import { gitHubRemotes, type PullRequestWatch, pullOfBranch } from "@bestir/git";
import { LABEL_LENGTH_MAX, messageOf, type PrResult } from "@bestir/protocol";
import type { GitReading } from "./read-git.ts";
import { type Stop, type Subscribe, shareWatches } from "./shared-watch.ts";

const REMOTES_RETRY_MS = 10_000;

/**
 * Follows the pull request for a git reading. It never says `pending`: only the caller knows if an
 * older answer stands.
 */
export function createPullRequestSensor(
  watch: PullRequestWatch,
  { env, isAwaited }: { env: NodeJS.ProcessEnv; isAwaited: boolean },
): Subscribe<GitReading, PrResult> {
  return shareWatches(({ git, error }, publish) => {
    let isStopped = false;
    let stop: Stop | undefined;
    const fail = (detail: string): void =>
      publish({ kind: "unavailable", code: "unknown", detail: detail.slice(0, LABEL_LENGTH_MAX) });

    async function follow(cwd: string, branch: string | null): Promise<void> {
      try {
        const remotes = await gitHubRemotes(cwd, env);
        if (isStopped) return;
        if (remotes === null) return publish({ kind: "unsupported" });
        if (branch === null) return publish({ kind: "absent" });
        const pull = pullOfBranch(remotes, branch);
        stop = watch.follow({ repository: remotes.repository, env, pull, isAwaited }, (reading) =>
          publish(
            reading.kind === "ok" ? { kind: "ok", value: pullRequestView(reading.value) } : reading,
          ),
        );
      } catch (cause) {
        if (isStopped) return;
        fail(messageOf(cause));
        const retry = setTimeout(follow, REMOTES_RETRY_MS, cwd, branch);
        stop = () => clearTimeout(retry);
      }
    }

    if (error !== undefined) fail(error);
    else if (git === null) publish({ kind: "absent" });
    else if (git.remoteUrl === null) publish({ kind: "unsupported" });
    else void follow(git.repoRoot, git.branch);
    return () => {
      isStopped = true;
      stop?.();
    };
  });
}

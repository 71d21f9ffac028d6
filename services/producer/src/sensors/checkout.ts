import { isDeepStrictEqual } from "node:util";
import type { PrResult, TerminalEvent } from "@bestir/protocol";
import type { GitReading } from "./read-git.ts";
import type { Stop, Subscribe } from "./shared-watch.ts";

export type CheckoutSensors = {
  git: Subscribe<string, GitReading>;
  pullRequest: Subscribe<GitReading, PrResult>;
};

export type CheckoutWatch = { moveTo(folder: string): void; stop: Stop };

/**
 * The git and pull request events of one terminal, as it moves between folders. Events that must
 * not be seen apart come in one call, so that a branch is never shown with another's pull request.
 */
export function followCheckout(
  sensors: CheckoutSensors,
  startFolder: string,
  emit: (events: TerminalEvent[]) => void,
): CheckoutWatch {
  let folder = startFolder;
  let last: GitReading | undefined;
  let stopPullRequest: Stop | undefined;
  let stopGit: Stop | null = sensors.git(folder, onGit);

  function onGit(reading: GitReading): void {
    if (isDeepStrictEqual(reading, last)) return;
    // The first reading voids nothing, so a producer's restart does not blank a stored answer.
    const voided: TerminalEvent[] = last ? [{ kind: "pr", pr: { kind: "pending" } }] : [];
    last = reading;
    stopPullRequest?.();
    stopPullRequest = sensors.pullRequest(reading, (pr) => emit([{ kind: "pr", pr }]));
    emit([{ kind: "git", ...reading }, ...voided]);
  }

  return {
    moveTo(next) {
      if (next === folder || !stopGit) return;
      folder = next;
      stopGit();
      stopGit = sensors.git(folder, onGit);
    },
    stop() {
      stopGit?.();
      stopGit = null;
      stopPullRequest?.();
    },
  };
}

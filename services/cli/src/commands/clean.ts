import { labelOf, oneLine } from "@bestir/core";
import type { Cleaned, CleanOptions } from "@bestir/git";
import { type OutputFlags, print } from "../output/print.ts";
import { withClient } from "../with-client.ts";

const LINE_LENGTH_MAX = 400;

export async function clean(
  target: string | undefined,
  flags: OutputFlags & CleanOptions,
): Promise<void> {
  const { dryRun = false, ignored } = flags;
  const worktrees = await withClient((client) => client.clean({ target, dryRun, ignored }));
  print(flags, { dryRun, worktrees }, () =>
    worktrees.length === 0
      ? target === undefined
        ? "Bestir has no worktrees on this host."
        : `It has no worktree${dryRun ? "" : ", and no process now"}.`
      : worktrees.flatMap((worktree) => describe(worktree, dryRun)).join("\n"),
  );
}

function describe(
  { session, name, path, branch, removed, reasons }: Cleaned,
  dryRun: boolean,
): string[] {
  const label = name === null ? session : labelOf(name, session);
  const line = (text: string): string => oneLine(text, LINE_LENGTH_MAX);
  if (removed) {
    return [
      line(
        `${dryRun ? "Would remove" : "Removed"} the worktree of ${label}. The branch ${branch} stays.`,
      ),
    ];
  }
  const heading = `${dryRun ? "Would keep" : "Kept"} ${path ?? "the worktree"} of ${label}:`;
  return [line(heading), ...reasons.map((reason) => `  ${line(reason)}`)];
}

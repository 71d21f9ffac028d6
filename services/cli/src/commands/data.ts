// Looking after what is stored: backup, restore, salvage and prune.

import type { Command } from "commander";
import ms from "ms";
import { command, duration } from "../flags.ts";
import { type OutputFlags, print } from "../output/print.ts";
import { withClient } from "../with-client.ts";

export function addDataCommands(program: Command): void {
  command(
    program,
    "backup",
    "write all sessions, wakes and schedules to one file; safe while running",
  )
    .argument("[path]", "a new file, or a folder to put one in (default: here)")
    .action(async (path, flags) => (await import("./backup.ts")).backup(path, flags));
  command(program, "restore", "fill an empty fleet from a backup")
    .argument("<file>", "what `bestir backup` wrote")
    .action(async (file, flags) => (await import("./restore.ts")).restore(file, flags));
  command(
    program,
    "salvage",
    "go on with what is left of damaged stores, aborting work that is in doubt",
  ).action(async (flags) => (await import("./salvage.ts")).salvage(flags));
  command(program, "prune", "remove closed trees now, rather than at the next hourly sweep")
    .option(
      "--older-than <duration>",
      "how long a tree has been still (default: the retention setting)",
      duration,
    )
    .option("--dry-run", "only count them")
    .action(prune);
}

interface PruneFlags extends OutputFlags {
  readonly olderThan?: number;
  readonly dryRun?: boolean;
}

async function prune(flags: PruneFlags): Promise<void> {
  const { olderThan: olderThanMs, dryRun = false } = flags;
  const pruned = await withClient((client) => client.prune({ olderThanMs, dryRun }));
  print(flags, pruned, ({ trees, sessions, olderThanMs }) => {
    if (trees === 0) return `No closed tree is older than ${ms(olderThanMs)}.`;
    const count = (n: number, noun: string): string => `${n} ${noun}${n === 1 ? "" : "s"}`;
    const verb = dryRun ? "Would prune" : "Pruned";
    return `${verb} ${count(trees, "closed tree")}, with ${count(sessions, "session")}.`;
  });
}

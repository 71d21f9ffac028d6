import type { Command } from "commander";
import { JSON_FLAG } from "./flags.ts";

/** The commands that look after what is stored. `duration` reads the value of a flag. */
export function addDataCommands(program: Command, duration: (text: string) => number): void {
  const command = (name: string, description: string): Command =>
    program
      .command(name)
      .description(description)
      .option(...JSON_FLAG);

  program.commandsGroup("The data:");
  command("backup", "write all sessions, wakes and schedules to one file; safe while running")
    .argument("[path]", "a new file, or a folder to put one in (default: here)")
    .action(async (path, flags) => (await import("./commands/backup.ts")).backup(path, flags));
  command("restore", "fill an empty fleet from a backup")
    .argument("<file>", "what `bestir backup` wrote")
    .action(async (file, flags) => (await import("./commands/restore.ts")).restore(file, flags));
  command(
    "salvage",
    "go on with what is left of damaged stores, aborting work that is in doubt",
  ).action(async (flags) => (await import("./commands/salvage.ts")).salvage(flags));
  command("prune", "remove closed trees now, rather than at the next hourly sweep")
    .option(
      "--older-than <duration>",
      "how long a tree has been still (default: the retention setting)",
      duration,
    )
    .option("--dry-run", "only count them")
    .action(async (flags) => (await import("./commands/prune.ts")).prune(flags));
}

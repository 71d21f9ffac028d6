import { type Command, Option } from "commander";
import {
  baseOption,
  envOption,
  JSON_FLAG,
  keyOption,
  withTermFlags,
  worktreeOption,
} from "./flags.ts";

const commands = () => import("./commands/schedule.ts");

/** `bestir schedule` and its subcommands. `duration` reads the value of a flag. */
export function addScheduleCommands(program: Command, duration: (text: string) => number): void {
  const schedule = program
    .command("schedule")
    .description("start a fresh session at every tick of an interval or a cron expression")
    .option(...JSON_FLAG)
    .usage("[add|ls|rm] [options]")
    .argument("[words...]")
    .action(async ([word], flags, self) => {
      if (word !== undefined) self.error(`unknown command '${word}'. Use add, ls or rm.`);
      await (await commands()).ls(flags);
    });
  const flagsOf = <Flags extends object>(command: Command): Flags => command.optsWithGlobals();
  const command = (name: string, description: string): Command =>
    schedule
      .command(name)
      .description(description)
      .option(...JSON_FLAG);

  withTermFlags(command("add", "add a schedule"))
    .usage("NAME (--every T | --cron EXPR) [options] PROMPT [-- AGENT_ARGS...]")
    .argument("<name>", "what the schedule and its sessions are called")
    .argument("[words...]", "the task, or - to read it from standard input")
    .addOption(
      new Option("--every <duration>", "tick every 90s, 20m or 2h, counted from now")
        .argParser(duration)
        .conflicts(["cron", "timezone"]),
    )
    .option("--cron <expression>", "tick as five fields say, like '0 9 * * 1-5'")
    .option("--timezone <zone>", "the zone of --cron, like Europe/Paris (default: this machine's)")
    .option("--agent <agent>", "as for run")
    .option("--cwd <folder>", "where its sessions work (default: here)")
    .addOption(envOption())
    .addOption(worktreeOption())
    .addOption(baseOption())
    .option("--host <host>", "the host that runs them (default: this one)")
    .option("--file <path>", "read the task from a file, now and not at each tick")
    .addOption(keyOption())
    .allowUnknownOption()
    .action(async (name, words, _, self) => (await commands()).add(name, words, flagsOf(self)));
  command("ls", "list the schedules, with their next ticks and last runs").action(async (_, self) =>
    (await commands()).ls(flagsOf(self)),
  );
  command("rm", "remove a schedule; a run that has started goes on")
    .argument("<name>", "the schedule's name")
    .action(async (name, _, self) => (await commands()).rm(name, flagsOf(self)));
}

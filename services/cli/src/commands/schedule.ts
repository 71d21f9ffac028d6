// Sessions that start by the clock: schedule add, ls and rm.

import type { ScheduleOptions } from "@bestir/client";
import { oneLine } from "@bestir/core";
import { type Cadence, NAME_LENGTH_MAX, type ScheduleRow } from "@bestir/protocol";
import { type Command, Option } from "commander";
import ms from "ms";
import { UsageError } from "../exit.ts";
import {
  command,
  duration,
  keyOption,
  type TermFlags,
  termsIn,
  type WorktreeFlags,
  withPlaceFlags,
  withTermFlags,
  withWorkFlags,
  worktreeIn,
} from "../flags.ts";
import { age, type OutputFlags, print, styledState, table } from "../output/print.ts";
import { promptAndArguments, readText } from "../read-text.ts";
import { startIfNeeded, withClient } from "../with-client.ts";

const LINE_LENGTH_MAX = 400;
const UNITS = ["d", "h", "m", "s"] as const;

export function addScheduleCommands(program: Command): void {
  const schedule = command(
    program,
    "schedule",
    "start a fresh session at every tick of an interval or a cron expression",
  )
    .usage("[add|ls|rm] [options]")
    .argument("[words...]")
    .action(async ([word], flags, self) => {
      if (word !== undefined) self.error(`unknown command '${word}'. Use add, ls or rm.`);
      await ls(flags);
    });

  const declared = withWorkFlags(withTermFlags(command(schedule, "add", "add a schedule")))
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
    .option(
      "--issues <label>",
      "at each tick, make a plan of the new GitHub issues with this label",
    )
    .option("--agent <agent>", "as for run")
    .option("--cwd <folder>", "where its sessions work (default: here)");
  withPlaceFlags(declared)
    .option("--host <host>", "the host that runs them (default: this one)")
    .option("--file <path>", "read the task from a file, now and not at each tick")
    .addOption(keyOption())
    .allowUnknownOption()
    .action(add);
  command(schedule, "ls", "list the schedules, with their next ticks and last runs").action(ls);
  command(schedule, "rm", "remove a schedule; a run that has started goes on")
    .argument("<name>", "the schedule's name")
    .action(rm);
}

interface AddFlags
  extends OutputFlags,
    TermFlags,
    WorktreeFlags,
    Pick<ScheduleOptions, "agent" | "cwd" | "env" | "host" | "issues"> {
  readonly every?: number;
  readonly cron?: string;
  readonly timezone?: string;
  readonly file?: string;
}

async function add(name: string, words: string[], flags: AddFlags): Promise<void> {
  const when = whenOf(flags);
  const { argument, args } = promptAndArguments(words);
  const prompt = await readText("prompt", argument, flags.file);
  if (prompt === undefined && flags.issues === undefined) {
    throw new UsageError(
      "Give a name and then a prompt: as an argument, with --file, or as - for standard input.",
    );
  }
  const options = {
    ...flags,
    ...termsIn(flags),
    worktree: worktreeIn(flags),
    name,
    when,
    prompt,
    args,
  };
  const added = await withClient((client) => client.schedules.add(options), startIfNeeded);
  print(flags, added, ({ cadence, nextTick }) => {
    return `Scheduled ${name}: ${cadenceText(cadence)}. Its first tick is ${tickText(nextTick)}.`;
  });
}

async function ls(flags: OutputFlags): Promise<void> {
  print(flags, await withClient((client) => client.schedules.list()), (all) => {
    if (all.length === 0) {
      return 'No schedules yet. Add one: bestir schedule add NAME --every 20m "a task"';
    }
    const heading = ["NAME", "WHEN", "NEXT", "LAST RUN", "STATUS", "PROMPT"];
    return [table([heading, ...all.map(row)]), ...all.flatMap(trouble)].join("\n");
  });
}

async function rm(name: string, flags: OutputFlags): Promise<void> {
  const removed = await withClient((client) => client.schedules.remove(name));
  print(flags, removed, () => `Removed the schedule ${name}.`);
}

function whenOf({ every, cron, timezone }: AddFlags): ScheduleOptions["when"] {
  if (every !== undefined) return { everyMs: every };
  if (cron !== undefined) return { cron, timezone };
  throw new UsageError("Say when it ticks, with --every 20m or --cron '0 9 * * 1-5'.");
}

function row(schedule: ScheduleRow): string[] {
  const name = oneLine(schedule.name, NAME_LENGTH_MAX);
  if ("unreadable" in schedule) return [name, "?", "never", "?", "?", ""];
  const { cadence, nextTick, lastRun, summary } = schedule;
  const last = lastRun
    ? [`${lastRun.session}, ${age(lastRun.tick)} ago`, styledState(lastRun.status)]
    : ["-", "-"];
  return [name, cadenceText(cadence), tickText(nextTick), ...last, summary];
}

/** Printed below the table, since a column would cut the remedy off. */
function trouble(schedule: ScheduleRow): string[] {
  const name = oneLine(schedule.name, NAME_LENGTH_MAX);
  if ("unreadable" in schedule) {
    return [`\n${name} is damaged or from a newer Bestir. Upgrade, or remove it and add it again.`];
  }
  const { missed, nextTick } = schedule;
  if (missed === null) return [];
  const fate = missed.tick === nextTick ? "is still trying to start" : "did not start";
  const reason = oneLine(missed.reason, LINE_LENGTH_MAX);
  return [`\n${name} ${fate} its tick of ${age(missed.tick)} ago: ${reason}`];
}

function cadenceText(cadence: Cadence): string {
  if (cadence.kind === "cron") {
    return oneLine(`${cadence.expression} (${cadence.timezone})`, LINE_LENGTH_MAX);
  }
  // The largest unit that is exact, since 90s is not 2m.
  const unit = UNITS.find((one) => cadence.everyMs % ms(`1${one}`) === 0) ?? "s";
  return `every ${cadence.everyMs / ms(`1${unit}`)}${unit}`;
}

function tickText(tick: number | null): string {
  if (tick === null) return "never";
  const leftMs = tick - Date.now();
  return leftMs <= 0 ? "now" : `in ${ms(Math.max(leftMs, 1_000))}`;
}

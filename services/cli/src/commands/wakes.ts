// What became of a wake: wakes, wakes retry and why.
import { labelOf, oneLine } from "@bestir/core";
import { type Explanation, NAME_LENGTH_MAX, type WakeView } from "@bestir/protocol";
import type { Command } from "commander";
import { command, ID } from "../flags.ts";
import { age, type OutputFlags, print, styledState, table } from "../output/print.ts";
import { withClient } from "../with-client.ts";

export function addWakeCommands(program: Command): void {
  const group = command(program, "wakes", "list the wakes of the fleet, or of one session")
    .argument("[id]", ID)
    .action(wakes);
  command(group, "retry", "send a dead wake again")
    .argument("<id>", "a wake's id, or a session for all of its dead wakes")
    .action(retry);
  command(
    program,
    "why",
    "trace a wake or a session: what happened, what holds it up, and what to do",
  )
    .argument("<id>", `a wake's id, or ${ID}`)
    .action(why);
}

async function wakes(id: string | undefined, flags: OutputFlags): Promise<void> {
  print(flags, await withClient((client) => client.wakes(id)), (all) =>
    all.length === 0
      ? "No wakes yet."
      : table([["WAKE", "TO", "ABOUT", "KIND", "STATE", "VIA", "AGE", "REASON"], ...all.map(row)]),
  );
}

async function retry(id: string, flags: OutputFlags): Promise<void> {
  const retried = await withClient((client) => client.retry(id));
  print(flags, retried, ({ wakes: ids }) => `Sending again: ${ids.join(", ")}.`);
}

function row({ id, sessionName, about, kind, state, via, at, reason }: WakeView): string[] {
  const names = [sessionName, about.name].map((name) => oneLine(name, NAME_LENGTH_MAX));
  return [id, ...names, kind, styledState(state), via ?? "-", age(at), reason ?? ""];
}

async function why(id: string, flags: OutputFlags): Promise<void> {
  print(flags, await withClient((client) => client.why(id)), describeWhy);
}

function describeWhy({ name, session, status, trail, conclusion, remedy }: Explanation): string {
  return [
    `${labelOf(name, session)}: ${styledState(status)}`,
    table(trail.map(({ at, step, detail }) => [timeOf(at), step, detail])),
    remedy === null ? conclusion : `${conclusion}\nWhat to do: ${remedy}`,
  ].join("\n\n");
}

function timeOf(at: number): string {
  const time = { hour: "2-digit", minute: "2-digit", second: "2-digit", hour12: false } as const;
  const date = { month: "short", day: "numeric" } as const;
  return new Date(at).toLocaleString("en-GB", { ...date, ...time, fractionalSecondDigits: 3 });
}

// The commands that list and explain: ls, wakes, why and screen.
import { labelOf, listOf, oneLine } from "@bestir/core";
import {
  type Explanation,
  NAME_LENGTH_MAX,
  type SessionView,
  type WakeView,
} from "@bestir/protocol";
import { type OutputFlags, print } from "../output/print.ts";
import { age, styledState } from "../output/style.ts";
import { table } from "../output/table.ts";
import { fleetTree } from "../output/tree.ts";
import { withClient } from "../with-client.ts";

export async function ls(flags: OutputFlags): Promise<void> {
  const listed = await withClient(async (client) => {
    const sessions = await client.list();
    const unmerged = new Set(await client.unmerged({ among: sessions }));
    return sessions.map((session) => ({ ...session, unmerged: unmerged.has(session.id) }));
  });
  print(flags, listed, (sessions) =>
    sessions.length === 0
      ? 'No sessions yet. Start one: bestir run "a task"'
      : [
          fleetTree(sessions),
          ...sessions.filter(({ deadWakes }) => deadWakes > 0).map(deadWakesLine),
          ...unmergedLine(sessions.filter(({ unmerged }) => unmerged)),
        ].join("\n"),
  );
}

export function unmergedLine(sessions: readonly SessionView[]): string[] {
  const names = listOf(sessions.map(({ name, id }) => labelOf(name, id)));
  return names === ""
    ? []
    : [`Finished, and merged nowhere: ${names}. \`bestir land ID\` lands one.`];
}

function deadWakesLine({ name, id, deadWakes }: SessionView): string {
  const wakes = deadWakes === 1 ? "A wake" : `${deadWakes} wakes`;
  return `${wakes} could not be delivered to ${labelOf(name, id)}. See \`bestir why ${id}\`.`;
}

export async function wakes(id: string | undefined, flags: OutputFlags): Promise<void> {
  print(flags, await withClient((client) => client.wakes(id)), (all) =>
    all.length === 0
      ? "No wakes yet."
      : table([["WAKE", "TO", "ABOUT", "KIND", "STATE", "VIA", "AGE", "REASON"], ...all.map(row)]),
  );
}

export async function retry(id: string, flags: OutputFlags): Promise<void> {
  const retried = await withClient((client) => client.retry(id));
  print(flags, retried, ({ wakes: ids }) => `Sending again: ${ids.join(", ")}.`);
}

function row({ id, sessionName, about, kind, state, via, at, reason }: WakeView): string[] {
  const names = [sessionName, about.name].map((name) => oneLine(name, NAME_LENGTH_MAX));
  return [id, ...names, kind, styledState(state), via ?? "-", age(at), reason ?? ""];
}

export async function why(id: string, flags: OutputFlags): Promise<void> {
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

export async function screen(id: string, flags: OutputFlags): Promise<void> {
  print(flags, await withClient((client) => client.screen(id)), ({ text }) => text);
}

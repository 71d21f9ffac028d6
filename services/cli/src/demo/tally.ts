import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Home } from "@bestir/machine";
import type { SessionView, WakeView } from "@bestir/protocol";
import * as z from "zod";
import { CHILDREN_OF } from "./plot.ts";

export interface Tally {
  readonly expected: number;
  /** Copies of a child's result that stand in the supervisors' transcripts. */
  readonly seen: number;
  readonly lost: number;
  readonly duplicated: number;
  readonly warm: number;
  readonly cold: number;
}

const Row = z.object({ text: z.string().optional() });

/** Counts from the agents' own transcripts. Only whether a wake was warm or cold comes from Bestir. */
export async function tally(
  home: Home,
  sessions: readonly SessionView[],
  wakes: readonly WakeView[],
): Promise<Tally> {
  const copies: number[] = [];
  for (const { name, id, agentSessionId } of sessions) {
    const children = CHILDREN_OF[name] ?? [];
    if (children.length === 0) continue;
    const transcript = await readFile(join(home.session(id), `${agentSessionId}.jsonl`), "utf8");
    const heard = transcript
      .split("\n")
      .filter((line) => line !== "")
      .flatMap((line) => Row.parse(JSON.parse(line)).text?.split("\n") ?? [])
      .filter((line) => line.startsWith("[bestir wake "));
    copies.push(...children.map((child) => heard.filter((l) => l.includes(`"${child}"`)).length));
  }
  const expected = Object.values(CHILDREN_OF).flat().length;
  const seen = copies.reduce((sum, count) => sum + count, 0);
  const arrived = copies.filter((count) => count > 0).length;
  const count = (via: string): number => wakes.filter((wake) => wake.via === via).length;
  const losses = { lost: expected - arrived, duplicated: seen - arrived };
  return { expected, seen, ...losses, warm: count("warm"), cold: count("cold") };
}

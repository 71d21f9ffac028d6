// The two files that restarting goes by: whether the stack is meant to be up, and its past outages.
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { type Outage, STACK_PARTS } from "@bestir/core";
import { type Home, isPresent, readJson, writeJson } from "@bestir/machine";
import { FORMAT_VERSION, Refusal } from "@bestir/protocol";
import * as z from "zod";

const Stored = z.looseObject({
  v: z.literal(FORMAT_VERSION),
  outages: z.array(
    z.looseObject({
      id: z.string(),
      part: z.enum(STACK_PARTS),
      kind: z.enum(["died", "hung", "stuck"]),
      detail: z.string(),
      at: z.number(),
      endedAt: z.number().nullable(),
      restarts: z.number().int(),
      gaveUp: z.string().nullable(),
    }),
  ),
});

const recordOf = (home: Home): string => join(home.root, "outages.json");
const markerOf = (home: Home): string => join(home.run, "keep-up");

/** Oldest first. A damaged record costs the history, and must not prevent a restart. */
export async function readOutages(home: Home): Promise<Outage[]> {
  const stored = await readJson(recordOf(home), Stored).catch((error: unknown) =>
    error instanceof Refusal ? null : Promise.reject(error),
  );
  return stored?.outages ?? [];
}

/** The caller holds the stack's lock. */
export function writeOutages(home: Home, outages: readonly Outage[]): Promise<void> {
  return writeJson(recordOf(home), { v: FORMAT_VERSION, outages });
}

/** True from a start that succeeded until `down`, or until restarting is given up. */
export async function isKeptUp(home: Home): Promise<boolean> {
  return isPresent(markerOf(home));
}

export function setKeptUp(home: Home, keptUp: boolean): Promise<void> {
  return keptUp ? writeFile(markerOf(home), "") : rm(markerOf(home), { force: true });
}

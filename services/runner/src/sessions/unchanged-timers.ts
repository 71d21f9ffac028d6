import { join } from "node:path";
import { awakeMs } from "@bestir/core";
import { readJson, writeJson } from "@bestir/machine";
import { FORMAT_VERSION } from "@bestir/protocol";
import * as z from "zod";
import type { RunnerParts } from "../parts.ts";

const Timer = z.looseObject({ seen: z.string(), since: z.number() });
/** `stillness.json` and `spells` are the names under which these have always been stored. */
const Stored = z.looseObject({ v: z.literal(FORMAT_VERSION), spells: z.record(z.string(), Timer) });

/** How long `value` has been the same. It is 0 whenever `value` differs from the last one under this name. */
export type UnchangedTimers = (name: string, value: unknown) => Promise<number>;

/** Times how long things about one session have stayed the same, across restarts and sleeps. */
export async function openTimers(
  { context, settings, clock }: RunnerParts,
  session: string,
): Promise<UnchangedTimers> {
  const { parkAfterMs, stallAfterMs, backgroundLimitMs, dialogLimitMs } = settings;
  // A timer is saved once it has lasted this long, so a busy agent costs no writes.
  const saveAfterMs = Math.min(parkAfterMs, stallAfterMs, backgroundLimitMs, dialogLimitMs) / 10;
  const path = join(context.home.session(session), "stillness.json");
  const stored = (await readJson(path, Stored)) ?? { v: FORMAT_VERSION, spells: {} };
  const unsaved = new Set<string>();

  return async (name, value) => {
    const { now, sleeps } = clock.read();
    const seen = JSON.stringify(value);
    let timer = stored.spells[name];
    if (timer?.seen !== seen || timer.since > now) {
      timer = { ...timer, seen, since: now };
      stored.spells[name] = timer;
      unsaved.add(name);
    }
    const unchangedMs = awakeMs(timer.since, now, sleeps);
    if (unchangedMs >= saveAfterMs && unsaved.has(name)) {
      unsaved.clear();
      await writeJson(path, stored);
    }
    return unchangedMs;
  };
}

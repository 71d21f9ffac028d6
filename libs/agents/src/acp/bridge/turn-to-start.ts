import { rm } from "node:fs/promises";
import { join } from "node:path";
import { derivedId, Home, lockFile } from "@bestir/machine";
import { DIALECTS, type Dialect } from "../dialects.ts";
import type { Orders } from "./notes.ts";

/** Well within the time that a launch is given. One that has waited so long takes its chance. */
const WAIT_MAX_MS = 40_000;

/** Waits until no other copy is starting in the same folder, if that matters. Gives the way to let the next one go. */
export async function turnToStart({ kind, cwd }: Orders): Promise<() => Promise<void>> {
  const { startsAlone }: Dialect = DIALECTS[kind];
  const path = join(Home.of(process.env).run, `${kind}-${derivedId(cwd)}.flock`);
  const lock = startsAlone ? await lockFile(path, WAIT_MAX_MS) : null;
  return async () => {
    if (lock !== null) await rm(path, { force: true }).finally(() => lock.close());
  };
}

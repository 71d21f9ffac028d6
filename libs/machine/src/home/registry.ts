// Which processes run this home's stack: one file for each, in `run/`.
import { readlink, rm } from "node:fs/promises";
import { join } from "node:path";
import { FORMAT_VERSION, Refusal } from "@bestir/protocol";
import * as z from "zod";
import { listFolder, readJson, writeJson } from "../files/files.ts";
import { COMMIT, VERSION } from "../installation.ts";
import { identify, isAlive, ProcessIdentity } from "../processes/processes.ts";
import type { Home } from "./home.ts";
import { isLocked, lockFile } from "./lock.ts";

/** Only a reader that is testing the lock can be in the way. */
const OWN_LOCK_WAIT_MAX_MS = 5_000;

const Stored = ProcessIdentity.extend({
  v: z.literal(FORMAT_VERSION),
  services: z.array(z.string()),
  version: z.string(),
  commit: z.string().nullable().default(null),
  /** The PID namespace in which `pid` means this process. Null on a system that has none. */
  namespace: z.string().nullable().optional(),
  /** A file that is locked for as long as the process lives, relative to the home. */
  lock: z.string().optional(),
});

export interface Registration extends z.infer<typeof Stored> {
  /** It runs in another PID namespace, so here its pid means nothing or some other process. */
  readonly isForeign: boolean;
}

const ownNamespace = (): Promise<string | null> => readlink("/proc/self/ns/pid").catch(() => null);
const fileOf = (pid: number): string => `run/${pid}.json`;

/** Notes that a process runs these services, and clears the notes of the dead. */
export async function register(
  home: Home,
  pid: number,
  about: Pick<z.input<typeof Stored>, "services" | "version" | "commit" | "lock">,
): Promise<void> {
  const identity = await identify(pid);
  if (identity === null) return;
  for (const other of await registrations(home)) {
    if (!(await isRunning(home, other)))
      await rm(join(home.root, fileOf(other.pid)), { force: true });
  }
  const stored = { v: FORMAT_VERSION, ...identity, ...about, namespace: await ownNamespace() };
  await writeJson(join(home.root, fileOf(pid)), stored);
}

/** Registers this process. Returns the function that undoes that. */
export async function registerSelf(home: Home, services: string[]): Promise<() => Promise<void>> {
  const lock = fileOf(process.pid);
  await register(home, process.pid, { services, version: VERSION, commit: COMMIT, lock });
  const held = await lockFile(join(home.root, lock), OWN_LOCK_WAIT_MAX_MS);
  return () => rm(join(home.root, lock), { force: true }).finally(() => held?.close());
}

/** The registered processes that are alive. It changes nothing. */
export async function registered(home: Home): Promise<Registration[]> {
  const all = await registrations(home);
  const alive = await Promise.all(all.map((one) => isRunning(home, one)));
  return all.filter((_, index) => alive[index]);
}

/** Of the living and the dead. A file that is no registration is passed over. */
export async function registrations(home: Home): Promise<Registration[]> {
  const here = await ownNamespace();
  const found: Registration[] = [];
  for (const name of (await listFolder(home.run)).filter((one) => /^\d+\.json$/.test(one))) {
    const stored = await readJson(join(home.run, name), Stored).catch((error: unknown) =>
      error instanceof Refusal ? null : Promise.reject(error),
    );
    if (stored === null) continue;
    found.push({
      ...stored,
      isForeign: stored.namespace !== undefined && stored.namespace !== here,
    });
  }
  return found;
}

async function isRunning(home: Home, registration: Registration): Promise<boolean> {
  const { isForeign, lock } = registration;
  return isForeign ? lock !== undefined && isLocked(join(home.root, lock)) : isAlive(registration);
}

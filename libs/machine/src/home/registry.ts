import { rm } from "node:fs/promises";
import { join } from "node:path";
import { FORMAT_VERSION } from "@bestir/protocol";
import * as z from "zod";
import { listFolder, readJson, writeJson } from "../files/files.ts";
import { identify, isAlive, ProcessIdentity } from "../processes/processes.ts";
import type { Home } from "./home.ts";

/** A process of the local stack, and the services that it runs. */
const Registration = ProcessIdentity.extend({
  v: z.literal(FORMAT_VERSION),
  services: z.array(z.string()),
  version: z.string(),
  commit: z.string().nullable().default(null),
});
export type Registration = z.infer<typeof Registration>;

/** Notes that a process runs these services. Hands back the way to take the note down. */
export async function register(
  home: Home,
  pid: number,
  services: readonly string[],
  version: string,
  commit: string | null = null,
): Promise<() => Promise<void>> {
  const path = join(home.run, `${pid}.json`);
  const identity = await identify(pid);
  if (identity !== null)
    await writeJson(path, { v: FORMAT_VERSION, ...identity, services, version, commit });
  return () => rm(path, { force: true });
}

/** The registered processes that are still alive. Notes of the dead are cleared on the way. */
export async function registered(home: Home): Promise<Registration[]> {
  const living: Registration[] = [];
  for (const name of await listFolder(home.run)) {
    const path = join(home.run, name);
    const registration = /^\d+\.json$/.test(name) ? await readJson(path, Registration) : null;
    if (registration === null) continue;
    if (await isAlive(registration)) living.push(registration);
    else await rm(path, { force: true });
  }
  return living;
}

// Ports of a worktree's own, so that two sessions' servers and tests do not meet.

import { readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { type Environment, errorCode, type Home, makeFolder } from "@bestir/machine";
import getPort, { clearLockedPorts } from "get-port";
import { readRecord } from "./records.ts";

/** Below the range from which systems pick ports themselves. */
const FIRST_PORT = 20_000;
const PORTS_PER_BLOCK = 10;
const BLOCKS = 1_200;

const leasePath = (home: Home, port: number): string => join(home.root, "ports", String(port));

/** The first port of a block that no other worktree of this home has. Undefined if all are taken. */
export async function leasePorts(home: Home, owner: string): Promise<number | undefined> {
  await makeFolder(join(home.root, "ports"));
  // Owners start from different blocks, so that two homes on one machine seldom pick the same.
  const start = [...owner].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % BLOCKS, 0);
  for (let step = 0; step < BLOCKS; step++) {
    const port = FIRST_PORT + ((start + step) % BLOCKS) * PORTS_PER_BLOCK;
    const path = leasePath(home, port);
    try {
      await writeFile(path, owner, { flag: "wx" });
    } catch (error) {
      if (errorCode(error) !== "EEXIST") throw error;
      if ((await readFile(path, "utf8").catch(() => "")) === owner) return port;
      continue;
    }
    // The lease decides. Left to itself, get-port would refuse for 30 s any port that it has given.
    clearLockedPorts();
    if ((await getPort({ port, host: "127.0.0.1" })) === port) return port;
    await releasePorts(home, port);
  }
  return undefined;
}

export async function releasePorts(home: Home, port: number | undefined): Promise<void> {
  if (port !== undefined) await rm(leasePath(home, port), { force: true });
}

/** A `PORT` that the user has set stays. One that came from a parent's worktree does not. */
export function withPorts(env: Environment, port: number | undefined): Environment {
  if (port === undefined) return env;
  const isUsers = env.PORT !== undefined && env.PORT !== env.BESTIR_PORT;
  return { ...env, BESTIR_PORT: String(port), ...(!isUsers && { PORT: String(port) }) };
}

/** A session's environment with the ports of its worktree. */
export async function withPortsOf(
  home: Home,
  session: string,
  env: Environment,
): Promise<Environment> {
  return withPorts(env, (await readRecord(home, session))?.port);
}

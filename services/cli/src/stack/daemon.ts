import { spawn } from "node:child_process";
import { once } from "node:events";
import { open, readFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { oneLine } from "@bestir/core";
import { type Home, makeFolder, PRIVATE_FILE_MODE, withoutNestingMarkers } from "@bestir/machine";
import { Refusal } from "@bestir/protocol";
import { rotateLogs } from "@bestir/runtime";

const READY_POLL_MS = 25;
const READY_WAIT_MAX_MS = 60_000;
/** A service replays the logs before it is ready. This is for a slow machine that is busy, too. */
const REPLAY_WAIT_PER_ENTRY_MS = 0.5;
const CAUSE_LENGTH_MAX = 400;

/** A process that outlives the command that started it. */
export interface Daemon {
  readonly pid: number;
  /** Why it exited, or null while it runs. */
  failure(): Promise<string | null>;
}

export async function startDaemon(
  home: Home,
  name: string,
  [file, ...args]: readonly [string, ...string[]],
  env: NodeJS.ProcessEnv,
): Promise<Daemon> {
  const path = join(home.logs, `${name}.log`);
  await makeFolder(home.logs);
  await rotateLogs(home);

  const log = await open(path, "a", PRIVATE_FILE_MODE);
  const child = spawn(file, args, {
    cwd: home.root,
    // An agent's `bestir run` may be what starts the stack, which must not end with that agent.
    env: { ...withoutNestingMarkers(env), BESTIR_HOME: home.root },
    detached: true,
    stdio: ["ignore", log.fd, log.fd],
  });
  await once(child, "spawn").finally(() => log.close());
  child.unref();
  return {
    pid: child.pid ?? 0,
    async failure() {
      if (child.exitCode === null && child.signalCode === null) return null;
      const last = (await readFile(path, "utf8")).trimEnd().split("\n").at(-1) ?? "";
      // Bestir's own programs end on one line that says it all.
      const own = /^bestir[a-z-]*: (.*)/.exec(last)?.[1];
      return own ?? `${name} stopped with "${oneLine(last, CAUSE_LENGTH_MAX)}". See ${path}.`;
    },
  };
}

/** Waits for `isReady`, but no longer than until there is a failure to tell of. */
export async function untilReady(
  home: Home,
  name: string,
  isReady: () => Promise<boolean>,
  failureOf: () => Promise<string | null>,
  entriesToReplay: number = 0,
): Promise<void> {
  const patienceMs = READY_WAIT_MAX_MS + entriesToReplay * REPLAY_WAIT_PER_ENTRY_MS;
  const deadline = performance.now() + patienceMs;
  while (!(await isReady())) {
    const failure = await failureOf();
    if (failure) throw new Refusal(failure);
    if (performance.now() > deadline) {
      throw new Refusal(`${name} does not answer. See ${home.logs}, or run \`bestir down\` first.`);
    }
    await sleep(READY_POLL_MS);
  }
}

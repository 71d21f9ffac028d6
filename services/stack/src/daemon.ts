// Starting a process that outlives its starter, and waiting until it is ready.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { open, readFile } from "node:fs/promises";
import { join } from "node:path";
import { oneLine } from "@bestir/core";
import { type Home, makeFolder, PRIVATE_FILE_MODE, withoutNestingMarkers } from "@bestir/machine";
import { Refusal } from "@bestir/protocol";
import { rotateLogs } from "@bestir/runtime";
import pWaitFor from "p-wait-for";

const READY_POLL_MS = 25;
const READY_WAIT_MAX_MS = 60_000;
/** A service replays the logs before it is ready. This is for a slow machine that is busy, too. */
const REPLAY_WAIT_PER_ENTRY_MS = 0.5;
const CAUSE_LENGTH_MAX = 400;

/** A start that crashed or timed out. Unlike one that was refused, it may succeed if tried again. */
export class StartFailed extends Refusal {}

export interface Daemon {
  readonly pid: number;
  /** Why it exited, or null while it runs. */
  failure(): Promise<Refusal | null>;
}

interface DaemonOptions {
  /** An open file that the process keeps, with any lock on it. */
  readonly inherit?: number;
  /** Its standard input. */
  readonly input?: string;
}

/** Its output goes to `logs/NAME.log`. */
export async function startDaemon(
  home: Home,
  name: string,
  [file, ...args]: readonly [string, ...string[]],
  env: NodeJS.ProcessEnv,
  { inherit, input }: DaemonOptions = {},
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
    stdio: [input === undefined ? "ignore" : "pipe", log.fd, log.fd, inherit ?? "ignore"],
  });
  await once(child, "spawn").finally(() => log.close());
  // If the process dies before it has read this, `failure` tells of it.
  child.stdin?.on("error", () => {}).end(input);
  child.unref();
  return {
    pid: child.pid ?? 0,
    async failure() {
      const { exitCode, signalCode } = child;
      if (signalCode !== null) return new StartFailed(`${name} was ended by ${signalCode}.`);
      if (exitCode === null) return null;
      const last = (await readFile(path, "utf8")).trimEnd().split("\n").at(-1) ?? "";
      // Bestir's own programs end on one line that says it all.
      const own = /^bestir[a-z-]*: (.*)/.exec(last)?.[1];
      if (own !== undefined) return new Refusal(own);
      return new StartFailed(
        `${name} stopped with "${oneLine(last, CAUSE_LENGTH_MAX)}". See ${path}.`,
      );
    },
  };
}

/** Waits for `isReady`, and throws as soon as there is a failure. */
export function untilReady(
  home: Home,
  name: string,
  isReady: () => Promise<boolean>,
  failureOf: () => Promise<Error | null> = async () => null,
  entriesToReplay: number = 0,
): Promise<void> {
  const check = async (): Promise<boolean> => {
    if (await isReady()) return true;
    const failure = await failureOf();
    if (failure !== null) throw failure;
    return false;
  };
  const milliseconds = Math.ceil(READY_WAIT_MAX_MS + entriesToReplay * REPLAY_WAIT_PER_ENTRY_MS);
  const message = new StartFailed(
    `${name} does not answer. See ${home.logs}, or run \`bestir down\` first.`,
  );
  return pWaitFor(check, { interval: READY_POLL_MS, timeout: { milliseconds, message } });
}

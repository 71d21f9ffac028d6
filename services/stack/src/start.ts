// Starting whatever of the stack is not running: the bus first, then pty-host and the services.
import { entriesToReplay } from "@bestir/bus";
import {
  BUS_SERVICES,
  isKeptUp,
  type Member,
  membersOf,
  missingServices,
  otherNamespace,
  ptyHostAnswers,
  readOutages,
  STACK,
  setKeptUp,
  writeOutages,
} from "@bestir/client";
import {
  autostartEnvironment,
  callerOf,
  type Home,
  programPath,
  registered,
  registrations,
  withLock,
} from "@bestir/machine";
import { readSettings } from "@bestir/settings";
import pWaitFor from "p-wait-for";
import { type Daemon, StartFailed, startDaemon, untilReady } from "./daemon.ts";
import { setListening, startEmbeddedServer, stopSpentServer } from "./embedded-server.ts";
import type { Endpoint } from "./listening.ts";
import { reachBus } from "./reach-bus.ts";
import { hasUnits, startUnits } from "./service-manager.ts";

/** A log that takes some seconds to replay. */
const LONG_LOG_ENTRIES = 100_000;
const RESTART_WAIT_MAX_MS = 10_000;

export interface StartOptions {
  readonly home: Home;
  readonly env: NodeJS.ProcessEnv;
  readonly progress: (line: string) => void;
  /** Where the embedded server is to be open to other machines. By default, as it was. */
  readonly listen?: Endpoint | "off" | undefined;
  /** Starts the services that share a process. By default they become a daemon. */
  readonly startServices?: (names: readonly Member[]) => Promise<Daemon>;
  /** A restart waits only for what it has started, and goes ahead while an outside bus is down. */
  readonly isRestart?: boolean;
}

/** Starts whatever is not running, and returns what that was once all of the stack answers. */
export async function startStack(given: StartOptions): Promise<Member[]> {
  const { home } = given;
  const env = await hostEnvironment(home, given.env);
  const options = { ...given, env };
  readSettings(env);
  await home.create();
  const started = new Set<Member>();
  for (;;) {
    try {
      await startOnce(options, started);
      break;
    } catch (error) {
      // What had just been killed may have looked alive. Each member gets one start, no more.
      if ((await missingServices(home, env)).every((name) => started.has(name))) throw error;
    }
  }
  return STACK.filter((name) => started.has(name));
}

async function startOnce(options: StartOptions, started: Set<Member>): Promise<void> {
  const { home, env, listen, progress } = options;
  const noteMissing = async (): Promise<Member[]> => {
    const missing = await missingServices(home, env);
    for (const name of missing) started.add(name);
    return missing;
  };
  const isWhole = async (): Promise<boolean> => (await noteMissing()).length === 0;

  // A restart keeps the stack's own environment and records the outage, so it goes first.
  const isRestarting = async (): Promise<boolean> =>
    (await isKeptUp(home)) && (await runs(home, "watcher", "watchdog")) && !(await isWhole());
  const isManaged = await hasUnits(home);
  const timeout = { milliseconds: RESTART_WAIT_MAX_MS, fallback: () => {} };
  if (!isManaged) await pWaitFor(async () => !(await isRestarting()), { timeout, interval: 100 });
  if (await runsInOtherNamespace(home)) {
    if (listen === undefined && (await isWhole())) return;
    throw otherNamespace();
  }

  const hasStarted = await withLock(home, "stack", async () => {
    if (listen !== undefined) await setListening(home, listen);
    await stopSpentServer(home, env, progress);
    const missing = await noteMissing();
    if (isManaged || missing.length === 0) return false;
    await startMissing(options, missing);
    return true;
  });
  if (isManaged && !(await isWhole())) {
    await startUnits(env);
    await untilReady(home, "One of the service manager's units", isWhole);
  }
  // Without the lock, so that a process which hangs can be restarted meanwhile.
  if (!hasStarted) await startMissing(options, []);
  await withLock(home, "stack", () => keepUp(home));
}

/** Ends every outage and crash loop, and from now on has whatever dies restarted. */
async function keepUp(home: Home): Promise<void> {
  const outages = await readOutages(home);
  if (outages.some(({ endedAt }) => endedAt === null)) {
    await writeOutages(
      home,
      outages.map((one) => ({ ...one, endedAt: one.endedAt ?? Date.now() })),
    );
  }
  await setKeptUp(home, await runs(home, "watcher"));
}

async function runs(home: Home, ...names: string[]): Promise<boolean> {
  return (await registered(home)).some(({ services }) =>
    services.some((one) => names.includes(one)),
  );
}

async function runsInOtherNamespace(home: Home): Promise<boolean> {
  const living = await registered(home);
  if (living.some(({ isForeign }) => isForeign)) return true;
  // An earlier release recorded no namespace, but its pty-host answers in all of them.
  const isOld = (await registrations(home)).some(({ namespace }) => namespace === undefined);
  return isOld && living.length === 0 && ptyHostAnswers(home);
}

/** One session's variables must not become those of every later session. */
async function hostEnvironment(home: Home, env: NodeJS.ProcessEnv): Promise<NodeJS.ProcessEnv> {
  return (await callerOf(home, env)) === null ? env : autostartEnvironment(env);
}

/** Starts these members, and waits until they answer. The caller holds the stack's lock. */
export async function startMissing(
  options: StartOptions,
  missing: readonly Member[],
): Promise<void> {
  const { home, env, progress, isRestart = false } = options;
  const node = (name: string, ...args: string[]): Promise<Daemon> =>
    startDaemon(home, name, [process.execPath, ...args], env);
  const startServices =
    options.startServices ??
    ((names) => node("services", programPath("cli"), "up", "--serve", ...names));

  // The bus goes first: if it cannot be had, nothing is left running.
  if (missing.includes("nats"))
    await startEmbeddedServer(home, env, progress, { upgrade: !isRestart });
  const bus = await reachBus(home, env, progress, { mayBeDown: isRestart });
  try {
    // If the bus cannot give the count, the services get the usual time to start.
    const entries = bus === null ? 0 : await entriesToReplay(bus).catch(() => 0);
    if (entries > LONG_LOG_ENTRIES && missing.includes("wake-router")) {
      progress(
        `Reading ${entries} stored entries. Those of finished work will be archived, so the next start is quicker.`,
      );
    }
    const ready = async (name: Member, daemon: Daemon | false, answers: () => Promise<boolean>) => {
      if (isRestart && !missing.includes(name)) return;
      const failure = async (): Promise<Error | null> => {
        const isOwn = daemon && missing.includes(name);
        const own = isOwn ? await daemon.failure() : null;
        if (own !== null) return own;
        const gone = bus?.isClosed || (!isOwn && (await missingServices(home, env)).includes(name));
        return gone
          ? new StartFailed(`${name} stopped while the stack was starting. See ${home.logs}.`)
          : null;
      };
      return untilReady(home, name, answers, failure, entries);
    };
    const host = await home.hostName();
    const ptyHost =
      missing.includes("pty-host") && (await node("pty-host", programPath("pty-host")));
    const names = BUS_SERVICES.filter((name) => missing.includes(name));
    const services = names.length > 0 && (await startServices(names));

    await ready("pty-host", ptyHost, () => ptyHostAnswers(home));
    const members = await membersOf(home);
    for (const name of BUS_SERVICES.filter((one) => members.includes(one))) {
      const isRunning = async () => !(await missingServices(home, env)).includes(name);
      await ready(name, services, () => (bus === null ? isRunning() : bus.answers(name, host)));
    }
  } finally {
    await bus?.close();
  }
}

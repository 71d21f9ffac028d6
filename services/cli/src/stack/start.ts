import { entriesToReplay } from "@bestir/bus";
import { BUS_SERVICES, type Member, membersOf, missingServices, STACK } from "@bestir/client";
import {
  autostartEnvironment,
  callerOf,
  type Home,
  PtyClient,
  programPath,
  withLock,
} from "@bestir/machine";
import { Unavailable } from "@bestir/protocol";
import { readSettings } from "@bestir/settings";
import { type Daemon, startDaemon, untilReady } from "./daemon.ts";
import { setListening, startEmbeddedServer } from "./embedded-server.ts";
import type { Endpoint } from "./endpoint.ts";
import { reachBus } from "./reach-bus.ts";
import { stopSpentServer } from "./stop-spent-server.ts";

/** A log that takes some seconds to replay. */
const LONG_LOG_ENTRIES = 100_000;

export interface StartOptions {
  readonly home: Home;
  readonly env: NodeJS.ProcessEnv;
  readonly progress: (line: string) => void;
  /** Where the embedded server is to be open to other machines. By default, as it was. */
  readonly listen?: Endpoint | "off" | undefined;
  /** Starts the services that share a process. By default they become a daemon. */
  readonly startServices?: (names: readonly Member[]) => Promise<Daemon>;
}

/** Starts whatever is not running, and returns what that was once all of the stack answers. */
export async function startStack(given: StartOptions): Promise<Member[]> {
  const { home } = given;
  const env = await hostEnvironment(home, given.env);
  const options = { ...given, env };
  readSettings(env);
  return withLock(home, "stack", async () => {
    if (given.listen !== undefined) await setListening(home, given.listen);
    await stopSpentServer(home, env, given.progress);
    const started = new Set<Member>();
    for (;;) {
      const missing = await missingServices(home, env);
      for (const name of missing) started.add(name);
      try {
        await startMissing(options, missing);
        return STACK.filter((name) => started.has(name));
      } catch (error) {
        // What had just been killed may have looked alive. Each member gets one start, no more.
        if ((await missingServices(home, env)).every((name) => started.has(name))) throw error;
      }
    }
  });
}

/** One session's variables must not become those of every later session. */
async function hostEnvironment(home: Home, env: NodeJS.ProcessEnv): Promise<NodeJS.ProcessEnv> {
  return (await callerOf(home, env)) === null ? env : autostartEnvironment(env);
}

async function startMissing(options: StartOptions, missing: readonly Member[]): Promise<void> {
  const { home, env, progress } = options;
  const node = (name: string, ...args: string[]): Promise<Daemon> =>
    startDaemon(home, name, [process.execPath, ...args], env);
  const startServices =
    options.startServices ??
    ((names) => node("services", programPath("cli"), "up", "--serve", ...names));

  // The bus goes first: if it cannot be had, nothing is left running.
  if (missing.includes("nats")) await startEmbeddedServer(home, env, progress);
  const bus = await reachBus(home, env, progress);
  try {
    // If the bus cannot say, a service is waited for as long as ever.
    const entries = bus === null ? 0 : await entriesToReplay(bus).catch(() => 0);
    if (entries > LONG_LOG_ENTRIES && missing.includes("wake-router")) {
      progress(`Reading ${entries} stored entries. \`bestir prune\` makes the next start quicker.`);
    }
    const ready = (name: Member, daemon: Daemon | false, answers: () => Promise<boolean>) => {
      const failure = async (): Promise<string | null> => {
        if (daemon && missing.includes(name)) return daemon.failure();
        const gone = bus?.isClosed || (await missingServices(home, env)).includes(name);
        return gone ? `${name} stopped while the stack was starting. See ${home.logs}.` : null;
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
      const runs = async () => !(await missingServices(home, env)).includes(name);
      await ready(name, services, () => (bus === null ? runs() : bus.answers(name, host)));
    }
  } finally {
    await bus?.close();
  }
}

async function ptyHostAnswers(home: Home): Promise<boolean> {
  try {
    (await PtyClient.connect(home)).close();
    return true;
  } catch (error) {
    if (error instanceof Unavailable) return false;
    throw error;
  }
}

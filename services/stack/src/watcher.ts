// Runs beside the services, and notices when a process of the stack dies or hangs. `watchdog.sh` does
// that for this process in turn. Both only report what they saw, to a fresh process that runs `heal.ts`.

import { existsSync, unlinkSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { isKeptUp, missingServices, setKeptUp } from "@bestir/client";
import type { StackPart } from "@bestir/core";
import {
  endProcesses,
  identify,
  isAlive,
  quickly,
  type Registration,
  register,
  registered,
  VERSION,
} from "@bestir/machine";
import { messageOf } from "@bestir/protocol";
import { pause, type Service, type ServiceContext } from "@bestir/runtime";
import { readSetting } from "@bestir/settings";
import { type Daemon, startDaemon } from "./daemon.ts";
import { answers, HEALER, pingFileOf, type Suspicion } from "./heal.ts";
import watchdogScript from "./watchdog.sh";

const TICK_MS = 1_000;
/** A dead process that nobody has reaped still has its pid, so this often the pids are looked into. */
const TICKS_PER_ROUND = 3;
/** A round that took longer than this was interrupted, as by the machine's sleep. */
const ROUND_MAX_MS = 4_000;
const WATCHDOG_STABLE_TICKS = 60;
const WATCHDOG_RESTARTS_MAX = 10;
const WATCHDOG_SILENT_TICKS_MAX = 5;

/**
 * How the services were started. In the `foreground`, a signal to stop is as good as `bestir down`.
 * A `unit` has a service manager, which restarts what dies and knows nothing of hangs.
 */
export type Mode = "detached" | "foreground" | "unit";

export function watcher(mode: Mode): Service {
  return {
    name: "watcher",
    description: "Has whatever dies or hangs in the stack restarted.",
    async serve(context) {
      const watch = () => Promise.all([keepWatchdog(context, mode), watchProcesses(context, mode)]);
      await (mode === "unit" ? asUnit(context, watch) : watch());
    },
  };
}

/** A service manager ends the watchdog with the services, so their successor tells of their death. */
async function asUnit(context: ServiceContext, watch: () => Promise<unknown>): Promise<void> {
  const mark = join(context.home.run, "unit.running");
  const hasDied = existsSync(mark);
  await setKeptUp(context.home, true);
  await writeFile(mark, "");
  await Promise.all([watch(), hasDied && report(context, { died: ["services"] })]);
  await rm(mark, { force: true });
}

/** Calls `work` every second. A round that fails has found nothing out, and ends nothing. */
async function everyTick(
  { log, signal }: ServiceContext,
  work: (tick: number) => Promise<void>,
): Promise<void> {
  for (let tick = 0; !signal.aborted; tick++) {
    await work(tick).catch((error: unknown) => log.warn({ cause: messageOf(error) }, "will retry"));
    await pause(TICK_MS, signal);
  }
}

/** False once the home has been deleted, after which nothing may be started or written. */
async function isRegistered({ home }: ServiceContext): Promise<boolean> {
  return (await registered(home)).some(({ pid }) => pid === process.pid);
}

/** Answers the watchdog's pings, and restarts it. */
async function keepWatchdog(context: ServiceContext, mode: Mode): Promise<void> {
  const { home, log } = context;
  const ping = pingFileOf(home, process.pid);
  const state = { watchdog: null as Daemon | null, startedAt: 0, starts: 0, pingedAt: 0 };
  await everyTick(context, async (tick) => {
    if ((await quickly(() => unlinkSync(ping))) !== null) state.pingedAt = tick;
    if (state.watchdog !== null && (await state.watchdog.failure()) === null) {
      // Being stopped is the only way in which so small a loop can hang.
      if (tick - state.pingedAt > WATCHDOG_SILENT_TICKS_MAX)
        process.kill(-state.watchdog.pid, "SIGCONT");
      return;
    }
    if (state.watchdog !== null && tick - state.startedAt > WATCHDOG_STABLE_TICKS) state.starts = 0;
    state.watchdog = null;
    if (state.starts > WATCHDOG_RESTARTS_MAX || !(await isRegistered(context))) return;
    if (state.starts++ === WATCHDOG_RESTARTS_MAX) {
      log.error("the watchdog keeps dying, so nothing will restart the services");
      return;
    }
    state.startedAt = tick;
    state.watchdog = await startWatchdog(context);
  });

  // A detached process may have been told to stop by anything, such as a daemon that frees memory.
  if (mode !== "detached") await setKeptUp(home, false);
  if (await isKeptUp(home)) return;
  const watchdog = state.watchdog && (await identify(state.watchdog.pid));
  if (watchdog) await endProcesses([watchdog], 0, ["SIGKILL"]);
  await rm(ping, { force: true });
}

async function startWatchdog({ home, env }: ServiceContext): Promise<Daemon> {
  const limit = Math.ceil(readSetting(env, "hungAfterMs") / TICK_MS);
  const args = ["bestir-watchdog", String(process.pid), String(Math.max(limit, 1)), ...HEALER];
  // The script comes in a variable so that `ps` shows one short line.
  const own = { PATH: `/usr/bin:/bin:${env.PATH}`, HOME: env.HOME, script: watchdogScript };
  const watchdog = await startDaemon(
    home,
    "watchdog",
    ["/bin/sh", "-c", 'eval "$script"', ...args],
    own,
    {
      input: `${JSON.stringify(env)}\n`,
    },
  );
  await register(home, watchdog.pid, { services: ["watchdog"], version: VERSION });
  return watchdog;
}

async function watchProcesses(context: ServiceContext, mode: Mode): Promise<void> {
  const { home, env, monitor } = context;
  const hungAfterMs = readSetting(env, "hungAfterMs");
  const silentMs: Partial<Record<StackPart, number>> = {};
  /** As of the last look, at which nothing was missing. */
  let known: Registration[] = [];
  let nextProbe = 0;
  let wasStuck = false;
  // The services' own probes cost the bus several requests, so they are read less often.
  const ticksPerProgressCheck = (3 * hungAfterMs) / TICK_MS;
  let nextProgressCheck = ticksPerProgressCheck;

  /** The report of a probe that looks at one instant counts only when it is made twice running. */
  const checkProgress = async (tick: number): Promise<string | null> => {
    if (tick < nextProgressCheck) return null;
    const stuck = await monitor.stuck();
    const isConfirmed = wasStuck && stuck !== null;
    wasStuck = stuck !== null && !isConfirmed;
    nextProgressCheck = tick + (wasStuck ? TICKS_PER_ROUND : ticksPerProgressCheck);
    return isConfirmed ? stuck : null;
  };
  const isSilent = (): boolean => Object.values(silentMs).some((ms) => ms > 0);

  await everyTick(context, async (tick) => {
    const isThere = (one: Registration) =>
      tick % TICKS_PER_ROUND > 0 ? exists(one.pid) : isAlive(one);
    const isWhole = known.length > 0 && (await Promise.all(known.map(isThere))).every(Boolean);
    if (isWhole && tick < nextProbe && !isSilent() && !wasStuck) return;
    // Connecting is what costs an idle stack most, so while all is well it is done seldom.
    nextProbe = tick + hungAfterMs / TICK_MS;
    const died: StackPart[] = [];
    for (const one of mode === "unit" && !isWhole ? known : []) {
      const part = (["nats", "pty-host"] as const).find((name) => one.services.includes(name));
      if (part !== undefined && !(await isAlive(one))) died.push(part);
    }
    known = [];
    const processes = (await isKeptUp(home)) ? await registered(home) : [];
    if (processes.every(({ pid }) => pid !== process.pid)) return;
    if (died.length > 0) return report(context, { died });
    if ((await missingServices(home, env)).length > 0) {
      if (mode !== "unit") await report(context, {});
      return;
    }
    known = processes;
    const probe = async (part: "nats" | "pty-host"): Promise<void> => {
      const began = performance.now();
      const isHere = processes.some(({ services }) => services.includes(part));
      const isAnswering = !isHere || (await answers(home, env, part));
      const roundMs = Math.min(performance.now() - began + TICK_MS, ROUND_MAX_MS);
      silentMs[part] = isAnswering ? 0 : (silentMs[part] ?? 0) + roundMs;
    };
    await Promise.all([probe("nats"), probe("pty-host")]);
    if (Object.values(silentMs).some((ms) => ms >= hungAfterMs))
      await report(context, { silentMs });
    // While another process is silent, the services are not to blame for standing still.
    const stuck = isSilent() ? null : await checkProgress(tick);
    if (stuck !== null) await report(context, { stuck });
  });
}

/** Hands what was seen to the healer, and waits until that has finished. */
async function report(
  { home, env, signal }: ServiceContext,
  seen: Partial<Suspicion>,
): Promise<void> {
  if (signal.aborted) return;
  const input = JSON.stringify({ watcher: process.pid, env, ...seen });
  const healer = await startDaemon(home, "watchdog", HEALER, env, { input });
  while (!signal.aborted && exists(healer.pid)) await pause(TICK_MS / 10, signal);
}

/** Cheaper than a look at the registry, which on macOS runs `ps`. */
function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

// Acts on what the watcher or the watchdog saw: checks it, kills what hangs, restarts what is dead,
// and records and alerts the outage. The rules are in core's `outages.ts`.
import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { availableParallelism, loadavg } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { busAddress } from "@bestir/bus";
import {
  busAnswers,
  isKeptUp,
  type Member,
  missingServices,
  ptyHostAnswers,
  readOutages,
  setKeptUp,
  writeOutages,
} from "@bestir/client";
import {
  hangLimitMs,
  nextRestart,
  type Outage,
  oneLine,
  openOutage,
  outageAlert,
  STACK_PARTS,
  type StackPart,
  withOutage,
} from "@bestir/core";
import {
  endProcesses,
  type Home,
  newId,
  programPath,
  type Registration,
  registered,
  withLock,
} from "@bestir/machine";
import { messageOf, Refusal } from "@bestir/protocol";
import { readSetting } from "@bestir/settings";
import pWaitFor from "p-wait-for";
import * as z from "zod";
import { StartFailed, startDaemon } from "./daemon.ts";
import { stopSpentServer } from "./embedded-server.ts";
import { hasUnits } from "./service-manager.ts";
import { startMissing } from "./start.ts";

export const HEALER = [process.execPath, programPath("stack")] as const;

const PING_WAIT_MIN_MS = 2_000;
/** How long a service manager is given to bring back what has died. */
const MANAGER_WAIT_MAX_MS = 30_000;
const DETAIL_LENGTH_MAX = 400;

export const Suspicion = z.object({
  /** The pid of the services that reported this, or that the reporting watchdog watches. */
  watcher: z.number(),
  /** The stack's own, so that a restart changes nothing for later sessions. */
  env: z.record(z.string(), z.string()),
  silentMs: z.partialRecord(z.enum(STACK_PARTS), z.number()).default({}),
  stuck: z.string().optional(),
  /** Under a service manager, which restarts them and tells nobody. */
  died: z.array(z.enum(STACK_PARTS)).default([]),
});
export type Suspicion = z.infer<typeof Suspicion>;

/** A file that the services with this pid remove as soon as they see it. */
export function pingFileOf(home: Home, pid: number): string {
  return join(home.run, `${pid}.ping`);
}

export async function answers(
  home: Home,
  env: NodeJS.ProcessEnv,
  part: "nats" | "pty-host",
): Promise<boolean> {
  return part === "nats" ? busAnswers(await busAddress(home, env)) : ptyHostAnswers(home);
}

export class Healer {
  readonly #home: Home;
  readonly #seen: Suspicion;
  readonly #env: NodeJS.ProcessEnv;
  #outages: Outage[] = [];
  /** The record could not be written, so the count of restarts is kept here. */
  #isUnsaved = false;

  constructor(home: Home, seen: Suspicion) {
    this.#home = home;
    this.#seen = seen;
    this.#env = seen.env;
  }

  async run(): Promise<void> {
    await this.#whileKeptUp(async () => {
      await this.#endHangs();
      await this.#endStuckServices();
    });
    if (await hasUnits(this.#home)) return this.#recordDeaths();
    // The lock is let go between tries, so that `down` need not wait for a crash loop.
    while ((await this.#whileKeptUp(() => this.#restartDead())) === "try again");
  }

  async #whileKeptUp<T>(work: () => Promise<T>): Promise<T | null> {
    // Taking the lock would make a deleted home again.
    if (!(await isKeptUp(this.#home))) return null;
    return withLock(this.#home, "stack", async () => {
      if (!this.#isUnsaved) this.#outages = await readOutages(this.#home);
      return (await isKeptUp(this.#home)) ? work() : null;
    });
  }

  async #endHangs(): Promise<void> {
    const hungAfterMs = readSetting(this.#env, "hungAfterMs");
    const silenceOf = (part: StackPart): number => this.#seen.silentMs[part] ?? 0;
    if (STACK_PARTS.every((part) => silenceOf(part) < hungAfterMs)) return;
    const running = await this.#running();
    const answered = await Promise.all(running.map(({ part }) => this.#answers(part)));
    const silent = running.filter((_, index) => !answered[index]);
    // Processes do not all hang at once. Somebody has suspended them, and will continue them.
    if (silent.length === running.length && running.length > 1) {
      return log("The whole stack is suspended, so it is left alone.");
    }

    const loadPerCore = (loadavg()[0] ?? 0) / availableParallelism();
    for (const { part, target } of silent.filter((one) => silenceOf(one.part) >= hungAfterMs)) {
      const outage = this.#outageOf(
        part,
        "hung",
        `no answer for ${Math.round(silenceOf(part) / 1_000)}s`,
      );
      // One that was only stopped can go on with nothing lost.
      process.kill(target.pid, "SIGCONT");
      const leftMs = hangLimitMs(part, hungAfterMs, loadPerCore) - silenceOf(part);
      // The watchdog counts no silence while it waits for this process, so the rest is counted here.
      if (await this.#answers(part, leftMs)) await this.#close({ ...outage, endedAt: Date.now() });
      else if (leftMs <= 0 || part === "services") await this.#kill(target, outage);
    }
  }

  async #endStuckServices(): Promise<void> {
    const { stuck } = this.#seen;
    const services = (await this.#running()).find(({ part }) => part === "services");
    if (stuck === undefined || services === undefined) return;
    const isGivenUp = ({ kind, gaveUp, endedAt }: Outage): boolean =>
      kind === "stuck" && gaveUp !== null && endedAt === null;
    if (this.#outages.some(isGivenUp)) return;
    const outage = this.#outageOf("services", "stuck", oneLine(stuck, DETAIL_LENGTH_MAX));
    const next = nextRestart(this.#outages, outage);
    if ("gaveUp" in next) return this.#close({ ...outage, gaveUp: next.gaveUp });
    await stopSpentServer(this.#home, this.#env, log);
    await this.#kill(services.target, outage);
  }

  async #kill(target: Registration, outage: Outage): Promise<void> {
    // A service manager does the restart, and may end this process along with the services.
    if (await hasUnits(this.#home))
      await this.#close({ ...outage, restarts: 1, endedAt: Date.now() });
    else await this.#save(outage);
    await endProcesses([target], 0, ["SIGKILL"]);
  }

  async #recordDeaths(): Promise<void> {
    for (const part of this.#seen.died) {
      const outage = this.#outageOf(part, "died", "");
      const isBack = async () =>
        !(await missingServices(this.#home, this.#env)).map(partOf).includes(part) &&
        pWaitFor.resolveWith(true);
      const timeout = { milliseconds: MANAGER_WAIT_MAX_MS, fallback: () => false };
      const end = (await pWaitFor<boolean>(isBack, { interval: 250, timeout }))
        ? { restarts: 1, endedAt: Date.now() }
        : { gaveUp: "The service manager has not brought it back. See its log." };
      await this.#whileKeptUp(async () => {
        // One that was killed for hanging is on record already.
        const last = this.#outages.findLast((one) => one.part === part);
        const isKnown =
          last?.kind !== "died" && outage.at - (last?.endedAt ?? 0) < MANAGER_WAIT_MAX_MS;
        if (!isKnown) await this.#close({ ...outage, ...end });
      });
    }
  }

  async #restartDead(): Promise<"try again" | "finished"> {
    const missing = await missingServices(this.#home, this.#env);
    const tried: Outage[] = [];
    let delayMs = 0;
    for (const part of new Set(missing.map(partOf))) {
      const outage = this.#outageOf(part, "died", "");
      const next = nextRestart(this.#outages, outage);
      if ("gaveUp" in next) return this.#giveUp([outage], next.gaveUp);
      delayMs = Math.max(delayMs, next.afterMs);
      tried.push({ ...outage, restarts: outage.restarts + 1 });
    }
    for (const outage of tried) await this.#save(outage);
    await sleep(delayMs);
    try {
      const options = { home: this.#home, env: this.#env, progress: log, isRestart: true };
      if (missing.length > 0) await startMissing(options, missing);
    } catch (error) {
      const cause = oneLine(messageOf(error), DETAIL_LENGTH_MAX);
      log(cause);
      if (error instanceof Refusal && !(error instanceof StartFailed))
        return this.#giveUp(tried, cause);
      for (const outage of tried) await this.#save({ ...outage, detail: cause });
      return "try again";
    }
    for (const outage of STACK_PARTS.flatMap((part) => openOutage(this.#outages, part) ?? [])) {
      await this.#close({ ...outage, endedAt: Date.now() });
    }
    return "finished";
  }

  async #giveUp(outages: readonly Outage[], gaveUp: string): Promise<"finished"> {
    for (const outage of outages) await this.#close({ ...outage, gaveUp });
    await setKeptUp(this.#home, false);
    return "finished";
  }

  /** The parts that this home runs and that are alive. */
  async #running(): Promise<{ part: StackPart; target: Registration }[]> {
    const processes = (await registered(this.#home)).filter(({ isForeign }) => !isForeign);
    return STACK_PARTS.flatMap((part) => {
      const target = processes.find(({ pid, services }) =>
        part === "services"
          ? pid === this.#seen.watcher && services.includes("watcher")
          : services.includes(part),
      );
      return target === undefined ? [] : { part, target };
    });
  }

  async #answers(part: StackPart, pingWaitMs: number = 0): Promise<boolean> {
    if (part !== "services") return answers(this.#home, this.#env, part);
    const ping = pingFileOf(this.#home, this.#seen.watcher);
    await writeFile(ping, "");
    const timeout = { milliseconds: Math.max(pingWaitMs, PING_WAIT_MIN_MS), fallback: () => false };
    return pWaitFor<boolean>(() => !existsSync(ping) && pWaitFor.resolveWith(true), { timeout });
  }

  #outageOf(part: StackPart, kind: Outage["kind"], detail: string): Outage {
    const fresh = { id: newId(), at: Date.now(), endedAt: null, restarts: 0, gaveUp: null };
    return openOutage(this.#outages, part) ?? { part, kind, detail, ...fresh };
  }

  /** A full disk costs the record, and not the restart. */
  async #save(outage: Outage): Promise<void> {
    this.#outages = withOutage(this.#outages, outage);
    await writeOutages(this.#home, this.#outages).catch((error: unknown) => {
      this.#isUnsaved = true;
      log(messageOf(error));
    });
  }

  /** A process of its own sends the alert, so that a slow channel delays no restart. */
  async #close(outage: Outage): Promise<void> {
    await this.#save(outage);
    const alert = outageAlert(outage, await this.#home.hostName());
    log(alert.text);
    const input = JSON.stringify(alert);
    await startDaemon(this.#home, "watchdog", [...HEALER, "alert"], this.#env, { input });
  }
}

function partOf(name: Member): StackPart {
  return name === "nats" || name === "pty-host" ? name : "services";
}

export function log(line: string): void {
  console.error(`${new Date().toISOString()} ${line}`);
}

import { resolve } from "node:path";
import { faultOfCadence } from "@bestir/core";
import { type Home, newId, readSetting } from "@bestir/host";
import {
  type Cadence,
  HostName,
  Refusal,
  type ScheduleRow,
  type ScheduleView,
  type Terms,
  type WorktreeRequest,
} from "@bestir/protocol";
import { check, type Desk } from "./desk.ts";

export interface ScheduleOptions extends Readonly<Terms> {
  readonly name: string;
  /** A cron expression is read in this machine's time zone, unless it names another. */
  readonly when: { everyMs: number } | { cron: string; timezone?: string };
  readonly prompt: string;
  readonly agent?: string;
  readonly args?: readonly string[];
  readonly cwd?: string;
  readonly host?: string;
  /** Each run gets a worktree of its own, from the base as it is at that tick. */
  readonly worktree?: WorktreeRequest | undefined;
}

/** The fleet's schedules, each of which starts a fresh session at every tick. */
export class Schedules {
  readonly #desk: Desk;
  readonly #home: Home;
  readonly #env: NodeJS.ProcessEnv;
  readonly #caller: () => Promise<string | null>;
  readonly #start: (() => Promise<void>) | undefined;

  constructor(
    desk: Desk,
    home: Home,
    env: NodeJS.ProcessEnv,
    caller: () => Promise<string | null>,
    start?: () => Promise<void>,
  ) {
    this.#desk = desk;
    this.#home = home;
    this.#env = env;
    this.#caller = caller;
    this.#start = start;
  }

  async add(options: ScheduleOptions): Promise<ScheduleView> {
    const { name, host = await this.#home.hostName() } = options;
    if (!HostName.safeParse(host).success) {
      throw new Refusal(`There is no host ${JSON.stringify(host)}. Leave --host out to run here.`);
    }
    const plan = {
      cadence: cadenceOf(options.when),
      host,
      agent: options.agent ?? readSetting(this.#env, "agent"),
      args: [...(options.args ?? [])],
      cwd: resolve(options.cwd ?? "."),
      prompt: options.prompt,
      checks: options.checks,
      exits: options.exits,
      maxTokens: options.maxTokens,
      worktree: options.worktree,
    };
    const request = { caller: await this.#caller(), id: newId(), name, plan };
    check("schedule-add", request);
    const fault = faultOfCadence(plan.cadence, Date.now());
    if (fault !== null) throw new Refusal(fault);
    await this.#start?.();
    return this.#desk.ask("schedule-add", request);
  }

  /** A run that has started goes on. */
  async remove(name: string): Promise<{ name: string }> {
    const request = { caller: await this.#caller(), id: newId(), name };
    return this.#desk.ask("schedule-remove", request);
  }

  list(): Promise<ScheduleRow[]> {
    return this.#desk.ask("schedule-list", {});
  }
}

function cadenceOf(when: ScheduleOptions["when"]): Cadence {
  if ("everyMs" in when) return { kind: "interval", everyMs: Math.round(when.everyMs) };
  const timezone = when.timezone ?? Intl.DateTimeFormat().resolvedOptions().timeZone ?? "UTC";
  return { kind: "cron", expression: when.cron.trim(), timezone };
}

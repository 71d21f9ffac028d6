import { faultOfCadence } from "@bestir/core";
import { derivedId, newId, wholePath } from "@bestir/machine";
import {
  type Cadence,
  Refusal,
  type ScheduleView,
  type Terms,
  type WorktreeRequest,
} from "@bestir/protocol";
import { readSetting } from "@bestir/settings";
import { type Connection, check, type Keyed, withKey } from "./connection.ts";
import { askWithEnvironment, type RunOptions, type WorkOptions } from "./dispatch.ts";
import { refuseBadHostName } from "./hosts.ts";
import type { DeclaredMethods } from "./methods.ts";

const ISSUES_PROMPT = "Keep to what the issue asks for.";

export interface ScheduleOptions
  extends Pick<
      RunOptions,
      keyof Terms | keyof WorkOptions | "agent" | "args" | "cwd" | "host" | "env"
    >,
    Keyed {
  readonly name: string;
  /** A cron expression is read in this machine's time zone, unless it names another. */
  readonly when: { everyMs: number } | { cron: string; timezone?: string };
  /** With `issues` it goes before each issue, and may be left out. */
  readonly prompt?: string | undefined;
  /** A label. Each tick makes a plan of the open issues with it that have no task yet. */
  readonly issues?: string | undefined;
  /** Each run gets a worktree of its own, from the base as it is at that tick. */
  readonly worktree?: WorktreeRequest | undefined;
}

export interface Schedules extends DeclaredMethods<"schedules."> {}

/** The fleet's schedules, each of which starts a fresh session at every tick. */
// biome-ignore lint/suspicious/noUnsafeDeclarationMerging: `addDeclaredMethods` supplies what the interface adds.
export class Schedules {
  readonly #connection: Connection;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  async add(options: ScheduleOptions): Promise<ScheduleView> {
    const { name, host = await this.#connection.home.hostName() } = options;
    refuseBadHostName(host, "run");
    const plan = {
      ...options,
      cadence: cadenceOf(options.when),
      host,
      agent: options.agent ?? readSetting(this.#connection.env, "agent"),
      args: [...(options.args ?? [])],
      cwd: wholePath(options.cwd ?? "."),
      prompt: options.prompt ?? (options.issues === undefined ? "" : ISSUES_PROMPT),
    };
    const request = { caller: await this.#connection.caller(), id: newId(), name, plan };
    // Checking drops the options that are no part of the request, such as `env`.
    const checked = check("schedule-add", request);
    const fault = faultOfCadence(plan.cadence, Date.now());
    if (fault !== null) throw new Refusal(fault);
    return withKey(options.key, (key) =>
      askWithEnvironment(
        this.#connection,
        `schedule-${request.id}`,
        { ...options, host },
        (environment) =>
          this.#connection.ask("schedule-add", {
            ...request,
            id: derivedId("schedule", name, key),
            plan: { ...checked.plan, environment },
          }),
      ),
    );
  }
}

function cadenceOf(when: ScheduleOptions["when"]): Cadence {
  if ("everyMs" in when) return { kind: "interval", everyMs: Math.round(when.everyMs) };
  const timezone = when.timezone ?? Intl.DateTimeFormat().resolvedOptions().timeZone ?? "UTC";
  return { kind: "cron", expression: when.cron.trim(), timezone };
}

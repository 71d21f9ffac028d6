import type { Bucket, Control, Replica } from "@bestir/bus";
import { afterEmptyTick, afterFailedStart, nextScheduleStep } from "@bestir/core";
import { derivedId } from "@bestir/machine";
import {
  type Handlers,
  messageOf,
  Refusal,
  type RouterOperations,
  SCHEDULE_KEY_PREFIX,
  type SchedulePlan,
  ScheduleRequest,
  type StoredSchedule,
} from "@bestir/protocol";
import { type Logger, Reconciler } from "@bestir/runtime";

/** A timer stands still while a laptop sleeps, so the clock is read at least this often. */
const CLOCK_CHECK_INTERVAL_MS = 30_000;

export interface SchedulerParts {
  readonly bucket: Bucket<StoredSchedule>;
  readonly replica: Replica;
  /** Those of `run` and `plan` themselves, so that a tick meets every rule that a person does. */
  readonly handlers: Pick<Handlers<RouterOperations>, "dispatch" | "plan">;
  readonly log: Logger;
}

/** Fires the schedules in the `control` bucket, until the function that it returns is called. */
export function startScheduler(control: Control, parts: SchedulerParts): () => Promise<void> {
  const scheduler = new Scheduler(parts);
  const reconciler = new Reconciler((name) => scheduler.step(name), parts.log);
  const touch = (key: string): void => {
    if (!key.startsWith(SCHEDULE_KEY_PREFIX)) return;
    reconciler.touch(key.slice(SCHEDULE_KEY_PREFIX.length));
  };
  control.onChange(touch);
  for (const key of control.values.keys()) touch(key);
  return () => reconciler.stop();
}

/** Takes the steps that `nextScheduleStep` calls for. Any number of routers may do so at once. */
class Scheduler {
  readonly #parts: SchedulerParts;

  constructor(parts: SchedulerParts) {
    this.#parts = parts;
  }

  /** Takes one step. Returns how soon to take the next, and throws to be tried again later. */
  async step(name: string): Promise<number | null> {
    const { bucket, replica, log } = this.#parts;
    const key = SCHEDULE_KEY_PREFIX + name;
    const { value: schedule, revision } = await bucket.get(key);
    if (schedule === null || schedule === "unreadable") return null;
    // In this order, the ledger holds every run that the value names as started.
    await replica.catchUp();

    const sessionFor = (tick: number): string => derivedId("tick", schedule.change, String(tick));
    const step = nextScheduleStep(schedule, replica.ledger, Date.now(), sessionFor);
    if (step.do === "wait") {
      if (step.until === null) return null;
      return Math.min(Math.max(step.until - Date.now(), 0), CLOCK_CHECK_INTERVAL_MS);
    }
    if (step.do === "store") {
      await bucket.replace(key, step.schedule, revision);
      return 0;
    }

    try {
      const hasRun = await replica.recalling(() => this.#start(name, step.plan, step.session));
      if (hasRun) log.info({ schedule: name, session: step.session }, "started a tick");
      else await bucket.replace(key, afterEmptyTick(schedule, Date.now()), revision);
    } catch (error) {
      const failure = { reason: messageOf(error), refused: error instanceof Refusal };
      await replica.catchUp();
      // Another router may have got through where this one did not.
      if (replica.ledger.sessions.has(step.session)) return 0;
      const failed = afterFailedStart(schedule, failure, Date.now());
      if (failed !== schedule) await bucket.replace(key, failed, revision);
      if (!failure.refused) throw error;
      log.warn({ schedule: name, cause: failure.reason }, "a tick was refused");
    }
    return 0;
  }

  /** False if there was nothing to start. */
  async #start(name: string, plan: SchedulePlan, id: string): Promise<boolean> {
    const { handlers } = this.#parts;
    // Less the fields that a newer version may have stored.
    const { cadence: _, host, prompt, issues, ...work } = ScheduleRequest.parse(plan);
    const run = { id, name, host, caller: null };
    if (issues !== undefined) {
      const planned = await handlers.plan({
        ...{
          ...run,
          cwd: work.cwd,
          agent: work.agent,
          issues,
          source: `the issues labelled ${issues}`,
        },
        ...{ shared: prompt, kinds: [{ ...work, pr: true }], tasks: [], dryRun: false },
      });
      return planned.id === id;
    }
    const item = derivedId("item", id);
    const { pruned } = await handlers.dispatch({
      ...work,
      ...run,
      item,
      prompt,
      parent: null,
      subscribe: "results",
    });
    if (pruned) throw new Refusal("The run of this tick is over, and has been pruned.");
    return true;
  }
}

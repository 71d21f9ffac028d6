import { Bucket } from "@bestir/bus";
import { afterEmptyTick, afterFailedStart, nextScheduleStep } from "@bestir/core";
import { derivedId } from "@bestir/machine";
import {
  messageOf,
  Refusal,
  SCHEDULE_KEY_PREFIX,
  type SchedulePlan,
  ScheduleRequest,
  StoredSchedule,
} from "@bestir/protocol";
import { Reconciler } from "@bestir/runtime";
import type { Context, HandlersOf } from "../context.ts";

/** A timer stands still while a laptop sleeps, so the clock is read at least this often. */
const CLOCK_CHECK_INTERVAL_MS = 30_000;

/** Those of `run` and `plan` themselves, so that a tick meets every rule that a person does. */
type Starters = HandlersOf<"dispatch" | "plan">;

/** Fires the schedules in the `control` bucket, until the function that it returns is called. */
export function startScheduler(context: Context, handlers: Starters): () => Promise<void> {
  const { control } = context.router;
  const reconciler = new Reconciler((name) => takeStep(context, handlers, name), context.log);
  const touch = (key: string): void => {
    if (!key.startsWith(SCHEDULE_KEY_PREFIX)) return;
    reconciler.touch(key.slice(SCHEDULE_KEY_PREFIX.length));
  };
  control.onChange(touch);
  for (const key of control.values.keys()) touch(key);
  return () => reconciler.stop();
}

/**
 * Takes the step that `nextScheduleStep` calls for, as any number of routers may at once. Returns how
 * soon to take the next, and throws to be tried again later.
 */
async function takeStep(
  { bus, replica, log }: Context,
  handlers: Starters,
  name: string,
): Promise<number | null> {
  const bucket = new Bucket(bus, "control", StoredSchedule);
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
    const hasRun = await replica.recalling(() => startRun(handlers, name, step.plan, step.session));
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
async function startRun(
  handlers: Starters,
  name: string,
  plan: SchedulePlan,
  id: string,
): Promise<boolean> {
  // Less the fields that a newer version may have stored.
  const { cadence: _, host, prompt, issues, ...work } = ScheduleRequest.parse(plan);
  const run = { id, name, host, caller: null };
  if (issues !== undefined) {
    const planned = await handlers.plan({
      ...run,
      cwd: work.cwd,
      agent: work.agent,
      issues,
      source: `the issues labelled ${issues}`,
      shared: prompt,
      kinds: [{ ...work, pr: true }],
      tasks: [],
      dryRun: false,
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

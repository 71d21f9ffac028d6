import { Bucket, type Bus } from "@bestir/bus";
import {
  afterEmptyTick,
  afterFailedStart,
  faultOfCadence,
  nextScheduleStep,
  refuseIssuesForShell,
  scheduleView,
  statusOf,
  withPlan,
} from "@bestir/core";
import { derivedId } from "@bestir/machine";
import {
  messageOf,
  NotFound,
  Refusal,
  type RouterRequest,
  SCHEDULE_KEY_PREFIX,
  SCHEDULES_MAX,
  type Schedule,
  type SchedulePlan,
  ScheduleRequest,
  type ScheduleRow,
  type SessionStatus,
  StoredSchedule,
} from "@bestir/protocol";
import { Reconciler } from "@bestir/runtime";
import type { Context, HandlersOf } from "../context.ts";
import { agentStatesOf, askHost } from "../hosts.ts";
import { resolveWork } from "../requests/work.ts";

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

/** Adds, removes and lists schedules. */
export function scheduleRequests({
  bus,
  replica,
  router: { control },
}: Context): HandlersOf<"schedule-add" | "schedule-remove" | "schedule-list"> {
  const { ledger } = replica;
  const bucket = new Bucket(bus, "control", StoredSchedule);

  /** The schedules that have not been removed, by name. */
  async function current(): Promise<Map<string, StoredSchedule>> {
    await control.catchUp();
    const schedules = new Map<string, StoredSchedule>();
    for (const key of [...control.values.keys()].sort()) {
      const value = control.values.get(key);
      if (!key.startsWith(SCHEDULE_KEY_PREFIX) || value === undefined) continue;
      const schedule = StoredSchedule.parse(value);
      if (exists(schedule)) schedules.set(key.slice(SCHEDULE_KEY_PREFIX.length), schedule);
    }
    return schedules;
  }

  /** Stores what `decide` makes of a schedule, unless the request `id` has had its effect. */
  function change(
    name: string,
    id: string,
    decide: (stored: StoredSchedule | null) => Schedule,
  ): Promise<Schedule> {
    const once = async (stored: StoredSchedule | null): Promise<Schedule> => {
      if (stored !== "unreadable" && stored?.change === id) return stored;
      await replica.catchUp();
      return decide(stored);
    };
    return bucket.update(SCHEDULE_KEY_PREFIX + name, once, `schedule ${name}`);
  }

  async function statusesOf(all: StoredSchedule[]): Promise<(id: string) => SessionStatus> {
    await replica.catchUp();
    const ids = all.flatMap((one) => (one === "unreadable" ? [] : (one.lastRun?.session ?? [])));
    const agentOf = await agentStatesOf(
      bus,
      ids.flatMap((id) => ledger.sessions.get(id) ?? []),
    );
    return (id) => {
      const session = ledger.sessions.get(id);
      return session === undefined ? "unknown" : statusOf(session, agentOf(session));
    };
  }

  return {
    async "schedule-add"({ id, name, plan: asked }) {
      const fault = faultOfCadence(asked.cadence, Date.now());
      if (fault !== null) throw new Refusal(fault);
      const others = await current();
      if (!others.has(name) && others.size >= SCHEDULES_MAX) {
        throw new Refusal(`There are ${SCHEDULES_MAX} schedules, which is the limit. Remove one.`);
      }
      await refuseIfNoRunCouldStart(bus, id, name, asked);

      const plan = { ...asked, addedAt: Date.now() };
      const added = await change(name, id, (stored) => {
        if (stored === null || (stored !== "unreadable" && stored.plan === null)) {
          return withPlan(stored, ledger, { change: id, plan });
        }
        throw new Refusal(
          `There is a schedule ${name} already. Choose another name, or run \`bestir schedule rm ${name}\` first.`,
        );
      });
      return scheduleView(name, added, added.plan ?? plan, await statusesOf([added]));
    },

    async "schedule-remove"({ id, name }) {
      const removed = (await current()).get(name);
      await change(name, id, (stored) => {
        if (stored === null || !exists(stored)) {
          throw new NotFound(`There is no schedule ${name}. \`bestir schedule ls\` lists them.`);
        }
        const before = stored === "unreadable" ? null : stored;
        return withPlan(before, ledger, { change: id, plan: null });
      });
      const plan = removed === "unreadable" ? null : removed?.plan;
      if (plan?.environment !== undefined) {
        // A host that is away keeps the file, and the schedule is removed all the same.
        const { host, environment } = plan;
        await askHost(bus, host, "remove-environment", { environment }).catch(() => {});
      }
      return { name };
    },

    async "schedule-list"() {
      const schedules = await current();
      const statusOfRun = await statusesOf([...schedules.values()]);
      return [...schedules].flatMap(([name, schedule]): ScheduleRow[] => {
        if (schedule === "unreadable") return [{ name, unreadable: true }];
        return schedule.plan ? [scheduleView(name, schedule, schedule.plan, statusOfRun)] : [];
      });
    },
  };
}

async function refuseIfNoRunCouldStart(
  bus: Bus,
  id: string,
  name: string,
  asked: RouterRequest<"schedule-add">["plan"],
): Promise<void> {
  const { host, cwd, environment, issues: label } = asked;
  const work = { ...asked, id, name, caller: null, subscribe: "results" } as const;
  const circumstances = { parent: null, isPrompted: true, startsLater: false, isTrial: true };
  const { spec } = await resolveWork(bus, label ? { ...work, pr: true } : work, circumstances);
  if (label === undefined) return;
  refuseIssuesForShell(spec);
  await askHost(bus, host, "issues", { cwd, environment, label, known: [] });
}

function exists(schedule: StoredSchedule): boolean {
  return schedule === "unreadable" || schedule.plan !== null;
}

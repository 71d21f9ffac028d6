import { Bucket, type Bus } from "@bestir/bus";
import {
  faultOfCadence,
  refuseIssuesForShell,
  scheduleView,
  statusOf,
  withPlan,
} from "@bestir/core";
import {
  NotFound,
  Refusal,
  type RouterRequest,
  SCHEDULE_KEY_PREFIX,
  SCHEDULES_MAX,
  type Schedule,
  type ScheduleRow,
  type SessionStatus,
  StoredSchedule,
} from "@bestir/protocol";
import type { Context, HandlersOf } from "../context.ts";
import { agentStatesOf, askHost } from "../hosts.ts";
import { resolveWork } from "../requests/work.ts";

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

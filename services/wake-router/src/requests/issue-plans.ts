// A plan whose tasks come from the issues that have a label.
import { plannedIssues, taskForIssue, tasksOf } from "@bestir/core";
import { PLAN_PARALLEL_DEFAULT, PLAN_TASKS_MAX } from "@bestir/protocol";
import type { Context } from "../context.ts";
import { askHost } from "../hosts.ts";
import { type Planned, type PlanRequest, planIdFor, storePlan } from "./plans.ts";

/** Adds as many as one entry holds, until none is left or the plan is full. The rest wait for another plan. */
export async function planIssues(
  context: Context,
  request: PlanRequest,
  label: string,
): Promise<Planned> {
  const { bus, replica } = context;
  const { host, cwd, dryRun, kinds } = request;
  const added = new Set<string>();
  for (;;) {
    await replica.catchUp();
    const known = plannedIssues(replica.ledger);
    const asked = { cwd, environment: kinds[0]?.environment, label, known };
    const { issues, hasMore } = await askHost(bus, host, "issues", asked);

    // Another plan may have taken some while GitHub was being asked.
    await replica.catchUp();
    const taken = new Set(plannedIssues(replica.ledger));
    const earlier = replica.ledger.find(planIdFor(replica.ledger, request));
    const stored = earlier ? tasksOf(earlier) : [];
    const fresh = issues.filter(({ url }) => !taken.has(url)).map(taskForIssue);
    // A plan that is full already is refused, with the remedy.
    const room = Math.max(PLAN_TASKS_MAX - stored.length, 1);
    const tasks = [...stored, ...fresh.slice(0, room)].map(({ name, prompt, issue }) => {
      return { name, prompt, issue, after: [], kind: 0 };
    });
    if (tasks.length === 0) {
      const parallel = request.parallel ?? PLAN_PARALLEL_DEFAULT;
      return { id: null, name: request.name, parallel, held: false, tasks: [], obstacles: [] };
    }
    const planned = await storePlan(context, { ...request, tasks });
    for (const task of planned.tasks) if (task.added) added.add(task.name);
    if (hasMore && !dryRun && tasks.length < PLAN_TASKS_MAX) continue;
    return {
      ...planned,
      tasks: planned.tasks.map((task) => ({ ...task, added: added.has(task.name) })),
    };
  }
}

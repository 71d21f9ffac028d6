// A plan is a session with no model. One entry holds all of its tasks, so it is stored whole or not
// at all, and these rules turn that entry into children and the children's results into its own.
import type { DispatchEntry, Entry, PlanTask, ReportEntry, StoredPlan } from "@bestir/protocol";
import { landedOf } from "../landing/gate.ts";
import { headerFor, type Item, type Session } from "../ledger/state.ts";
import {
  hasEnded,
  isAborted,
  isAbout,
  isPlan,
  latestItem,
  nameOf,
  standingBlock,
  workOf,
} from "../sessions/session.ts";
import { placeLike } from "../sessions/worktrees.ts";
import { listOf, oneLine } from "../text.ts";
import { unmetDependencies } from "./dependencies.ts";

const LINE_LENGTH_MAX = 200;
const TASKS_LISTED_MAX = 100;

/** The plan whose `parallel` counts this session's process: a task's, or a task's reviewer's. */
export function planOver(session: Session): Session | null {
  const above = (session.spec.reviews ? session.parent : session)?.parent;
  return above && isPlan(above) ? above : null;
}

export function parallelOf(plan: Session): number {
  return plan.items.findLast(({ dispatch }) => dispatch.plan)?.dispatch.plan?.parallel ?? Infinity;
}

export function tasksOf(plan: Session): PlanTask[] {
  return plan.items.flatMap(({ dispatch }) => dispatch.plan?.tasks ?? []);
}

/** The entries that the plan calls for now, in order. */
export function planEntries(plan: Session, at: number): Entry[] {
  const item = latestItem(plan);
  if (!isPlan(plan) || item.outcome !== null || isAborted(plan, item)) return [];
  const missing = missingTasks(plan, at);
  if (missing.length > 0) return missing;
  const say = (id: string, kind: ReportEntry["kind"], text: string): ReportEntry[] =>
    item.reports.some((report) => report.id === id)
      ? []
      : [{ ...headerFor(plan, at, item), type: "report", id, kind, text, by: "runner" }];

  const tasks = plan.children;
  if (tasks.every(hasEnded)) {
    const kind = tasks.every(isSettledWell) ? "done" : "failed";
    return say(`end-${item.id}`, kind, summaryOf(tasks));
  }
  const troubles = troublesOf(plan);
  const block = standingBlock(plan);
  const fresh = troubles.find(({ id }) => !item.reports.some((report) => report.id === id));
  if (block !== null && (fresh || troubles.length === 0)) {
    return [{ ...headerFor(plan, at, item), type: "unblock", report: block.id }];
  }
  const text = troubles.slice(0, TASKS_LISTED_MAX).map((trouble) => trouble.text);
  return fresh ? say(fresh.id, "blocked", text.join("\n")) : [];
}

function missingTasks(plan: Session, at: number): DispatchEntry[] {
  const last = latestItem(plan).dispatch.plan?.tasks.at(-1);
  // Tasks are stored in order, and the last child nearly always shows that all are there.
  if (last !== undefined && plan.children.at(-1)?.id === last.id) return [];
  const present = new Set(plan.children.map(({ id }) => id));
  return plan.items.flatMap((item) => {
    const stored = item.dispatch.plan;
    const tasks = stored?.tasks.filter(({ id }) => !present.has(id)) ?? [];
    return stored ? tasks.flatMap((task) => taskDispatch(plan, item, stored, task, at)) : [];
  });
}

function taskDispatch(
  plan: Session,
  { dispatch: { from } }: Item,
  { kinds, shared }: StoredPlan,
  { id, name, prompt, after, kind, issue }: PlanTask,
  at: number,
): DispatchEntry[] {
  const { spec: own, ...gate } = kinds[kind] ?? {};
  const spec = typeof own === "number" ? kinds[own]?.spec : own;
  if (typeof spec !== "object") return [];
  // The text for every task is prose, which a shell would run.
  const text = shared === "" || spec.agent === "exec" ? prompt : `${shared}\n\n${prompt}`;
  return [
    {
      ...{ ...headerFor(plan, at), session: id, item: `i-${id}` },
      ...{ type: "dispatch", prompt: text, from, ...gate },
      spec: { ...spec, ...placeLike(plan.id, spec, id, name), name, after, issue, parent: plan.id },
    },
  ];
}

function isSettledWell(task: Session): boolean {
  const kind = latestItem(task).outcome?.kind;
  return kind === "done" || kind === "skipped" || kind === "superseded";
}

/** What somebody must decide: a task that is blocked, or one that has ended undone and holds others. */
function troublesOf(plan: Session): { id: string; text: string }[] {
  const troubles: { id: string; text: string }[] = [];
  const held = new Map<Session, Session[]>();
  for (const task of plan.children.filter((child) => !hasEnded(child))) {
    const block = standingBlock(task);
    if (block !== null && !isAbout(block, "dialog")) {
      const text = `${nameOf(task)} is blocked: ${oneLine(block.text, LINE_LENGTH_MAX)}`;
      troubles.push({ id: `task-${block.seq}`, text });
    }
    for (const failed of unmetDependencies(task).filter(hasEnded)) {
      held.set(failed, [...(held.get(failed) ?? []), task]);
    }
  }
  for (const [failed, tasks] of held) {
    const text = `${lineFor(failed)} It holds ${listOf(tasks.map(nameOf))}. Mend it with \`bestir send ${failed.id} TEXT\`, or abort what it holds.`;
    // A task that is reopened or added is held anew, even by a failure that has been told of.
    const began = tasks.map((task) => workOf(task).dispatch.seq);
    const since = Math.max(latestItem(failed).outcome?.seq ?? 0, ...began);
    troubles.push({ id: `task-${since}`, text });
  }
  return troubles;
}

function summaryOf(tasks: readonly Session[]): string {
  const done = tasks.filter((task) => latestItem(task).outcome?.kind === "done");
  const landed = done.filter((task) => landedOf(task) !== null).length;
  const worstFirst = [
    ...tasks.filter((task) => !isSettledWell(task)),
    ...tasks.filter(isSettledWell),
  ];
  const more = tasks.length - TASKS_LISTED_MAX;
  return [
    `${done.length} of ${tasks.length} tasks done, ${landed} landed.`,
    ...worstFirst.slice(0, TASKS_LISTED_MAX).map(lineFor),
    ...(more > 0 ? [`And ${more} more. \`bestir ls\` lists them.`] : []),
  ].join("\n");
}

function lineFor(task: Session): string {
  const { outcome, landed } = latestItem(task);
  const where = landed === null ? "" : `, landed as ${landed.commit.slice(0, 10)}`;
  const words = oneLine(outcome?.text ?? "", LINE_LENGTH_MAX).replace(/\.$/, "");
  return `${nameOf(task)}: ${outcome?.kind}${where}${words && `: ${words}`}.`;
}

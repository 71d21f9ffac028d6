// Whether a tree has room for more work: its grants, its budgets, and the limits on a plan.
import {
  broughtConversation,
  type Denial,
  denialEntry,
  denialOfChild,
  denialOfWork,
  hasEnded,
  isAborted,
  type Ledger,
  latestItem,
  lineageOf,
  nameOf,
  predecessorFor,
  refuseAdoption,
  resolveSession,
  type Session,
  tasksOf,
  treeOf,
} from "@bestir/core";
import { refuseIfDiskIsLow } from "@bestir/machine";
import { PLAN_TASKS_MAX, Refusal } from "@bestir/protocol";
import type { Context, Dispatch } from "../context.ts";

/** Where a new session goes in its tree. */
export interface Position {
  readonly parent: Session | null;
  /** The session that it supersedes. */
  readonly predecessor: Session | null;
}

export function positionOf(ledger: Ledger, request: Dispatch): Position {
  const { caller } = request;
  const predecessor = predecessorFor(ledger, request);
  const reference = predecessor === null ? (request.parent ?? caller) : predecessor.spec.parent;
  return {
    parent: reference === null ? null : resolveSession(ledger, reference, caller),
    predecessor,
  };
}

/** Refuses a session that the tree, as it is now, has no place for. */
export async function admitSession(
  context: Context,
  request: Dispatch,
  { parent, predecessor }: Position,
): Promise<void> {
  const { ledger } = context.replica;
  if (predecessorFor(ledger, request) !== predecessor) {
    throw new Refusal("That name has just passed to another session. Use the id.");
  }
  const conversation = broughtConversation(request);
  if (conversation !== null) refuseAdoption(ledger, conversation, request.caller);
  if (parent !== null) refuseIfAborted(parent);
  if (parent === null || request.caller === null) return;
  const caller = lineageOf(parent).find(({ id }) => id === request.caller);
  if (caller === undefined) {
    throw new Refusal("A session dispatches only below itself. Leave --parent out.");
  }
  await enforce(context, caller, denialOfWork(caller) ?? denialOfChild(parent));
}

/** Refuses to add this many tasks to a plan. `earlier` is the plan, if it has been stored before. */
export async function admitTasks(
  context: Context,
  { earlier, parent }: { earlier: Session | undefined; parent: Session | null },
  added: number,
): Promise<void> {
  await refuseIfDiskIsLow(context.home);
  if (added === 0) return;
  if ((earlier ? tasksOf(earlier).length : 0) + added > PLAN_TASKS_MAX) {
    throw new Refusal(
      `A plan has ${PLAN_TASKS_MAX} tasks at most, its earlier runs' included. Take the finished ones out of the file, and begin another with --name.`,
    );
  }
  await refuseIfOverBudget(context, earlier ?? parent);
  if (parent === null) return;
  refuseIfAborted(parent);
  const isOpen = earlier !== undefined && !hasEnded(earlier);
  await enforce(context, parent, isOpen ? denialOfWork(parent) : denialOfChild(parent));
  const full = lineageOf(parent).find(
    (one) => treeOf(one).length + added > one.spec.grant.sessions,
  );
  if (full !== undefined) {
    const reason = `${added} more tasks would take the tree of ${nameOf(full)} past its limit of ${full.spec.grant.sessions} sessions. Give fewer.`;
    await enforce(context, parent, { rule: "sessions", reason });
  }
}

function refuseIfAborted(parent: Session): void {
  if (isAborted(parent, latestItem(parent))) {
    throw new Refusal(`${nameOf(parent)} was aborted, so it can have no new children.`);
  }
}

/** Refuses the caller now, and stores the denial, so that its parent is told by a wake. */
export async function enforce(
  { replica }: Context,
  caller: Session,
  denial: Denial | null,
): Promise<void> {
  if (denial === null) return;
  await replica.append(denialEntry(caller, denial, Date.now()));
  throw new Refusal(denial.reason);
}

/** Applies to people as well as sessions. If the usage cannot be read, refuse: it may be over. */
export async function refuseIfOverBudget(
  { meter }: Context,
  session: Session | null,
): Promise<void> {
  for (const top of session === null ? [] : lineageOf(session)) {
    const standing = await meter.standingOf(top);
    if (standing.is !== "within") throw new Refusal(standing.reason);
  }
}

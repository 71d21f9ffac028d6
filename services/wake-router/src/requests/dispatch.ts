import type { Bus } from "@bestir/bus";
import {
  broughtConversation,
  checksOf,
  deadWakes,
  denialOfWork,
  hasEnded,
  headerFor,
  isAborted,
  isBusy,
  isHalted,
  isInChargeOf,
  isLandingCheck,
  isPlan,
  isReviewCheck,
  type Ledger,
  latestItem,
  nameOf,
  pullRequestWish,
  refuseAdoption,
  refuseCircle,
  refuseIfAdopted,
  refuseUnmeetable,
  refuseUnreachable,
  resolveSession,
  type Session,
  targetName,
  targetOf,
  worktreeAfter,
} from "@bestir/core";
import { refuseIfDiskIsLow } from "@bestir/machine";
import {
  type DispatchEntry,
  FORMAT_VERSION,
  type Gate,
  Refusal,
  type RouterReply,
  type RouterRequest,
} from "@bestir/protocol";
import type { Context, Dispatch } from "../context.ts";
import { agentStatesOf, askHost, recordOf, refuseIfAttached } from "../hosts.ts";
import {
  admitSession,
  enforce,
  type Position,
  positionOf,
  refuseIfOverBudget,
} from "./admission.ts";
import { resolveWork } from "./work.ts";

type Send = RouterRequest<"send">;
type Dispatched = RouterReply<"send">;

/** Every session starts here, whichever client asked for it. */
export async function dispatch(context: Context, request: Dispatch): Promise<Dispatched> {
  const { replica, router } = context;
  const { ledger } = replica;
  const { id, item, name } = request;
  await replica.catchUp();
  if (ledger.retired.has(id)) return { id, item, name: name ?? id, held: false, pruned: true };
  const repeated = ledger.knows(id);
  if (!repeated) await openSession(context, request);
  const session = resolveSession(ledger, id, null);
  if (session.spec.supersedes !== undefined) await router.settle(session.spec.supersedes);
  return { ...replyFor(context, session, session.first.id), repeated: repeated || undefined };
}

/** The slow questions come first, so that little can change between checking the limits and the write. */
async function openSession(context: Context, request: Dispatch): Promise<void> {
  const { bus, home, replica } = context;
  await refuseIfDiskIsLow(home);
  // Said first, since the host would only find that some process has it open.
  if (request.conversation) refuseAdoption(replica.ledger, request.conversation, request.caller);
  const position = positionOf(replica.ledger, request);
  const { parent, predecessor } = position;
  const entry = await firstEntry(bus, replica.ledger, request, position);
  await refuseIfOverBudget(context, parent);
  // Superseding ends its process, unless an abort has seen to that already.
  if (predecessor !== null && !isAborted(predecessor, latestItem(predecessor))) {
    const remedy = `To supersede it anyway, run \`bestir abort ${predecessor.id} --force\` first.`;
    await refuseIfAttached(bus, predecessor, remedy);
  }

  const decide = async (): Promise<DispatchEntry | null> => {
    if (replica.ledger.knows(request.id)) return null;
    await admitSession(context, request, position);
    return entry;
  };
  const isLimited = parent !== null && request.caller !== null;
  await store(
    context,
    decide,
    isLimited || predecessor !== null || broughtConversation(request) !== null,
  );
}

/** An entry that takes something scarce, such as a tree's last place, goes in by compare-and-set. */
async function store(
  { replica }: Context,
  decide: () => Promise<DispatchEntry | null>,
  hasRivals: boolean,
): Promise<void> {
  if (hasRivals) return replica.appendAsNextDispatch(decide);
  const entry = await decide();
  if (entry !== null) await replica.append(entry);
}

/** It must be able to get the work of each session that it comes after, and they must not wait for it. */
function dependenciesOf(
  ledger: Ledger,
  request: Dispatch,
  { parent, predecessor }: Position,
): Session[] {
  const after = [
    ...new Set(request.after?.map((one) => resolveSession(ledger, one, request.caller))),
  ];
  if (after.length > 0 && (request.agent === "pull" || request.adopts)) {
    throw new Refusal(
      "Bestir does not start this agent, so it cannot hold it back. Leave --after out.",
    );
  }
  // Whatever came after the session that it supersedes now comes after it.
  refuseCircle(
    after,
    [parent, predecessor].flatMap((session) => session ?? []),
  );
  refuseUnreachable(after, request.host);
  return after;
}

async function firstEntry(
  bus: Bus,
  ledger: Ledger,
  request: Dispatch,
  position: Position,
): Promise<DispatchEntry> {
  const { id, item, host, caller, prompt } = request;
  const after = dependenciesOf(ledger, request, position);
  // A session that lands starts from its own target.
  const lands = request.land !== undefined || pullRequestWish(request) !== undefined;
  const needed = lands ? undefined : worktreeAfter(after, request);
  const work = {
    ...request,
    worktree: request.worktree?.base ? request.worktree : (needed ?? request.worktree),
  };
  const circumstances = {
    parent: position.parent,
    isPrompted: prompt !== null,
    startsLater: after.length > 0,
  };
  const { spec, gate } = await resolveWork(bus, work, circumstances);
  return {
    ...{ v: FORMAT_VERSION, host, session: id, item, at: Date.now() },
    ...{ type: "dispatch", prompt, from: caller, ...gate },
    spec: {
      ...spec,
      supersedes: position.predecessor?.id,
      after: after.length > 0 ? after.map((one) => one.id) : undefined,
    },
  };
}

export async function send(context: Context, request: Send): Promise<Dispatched> {
  const { bus, home, replica, router } = context;
  const { to, item, text, caller, ifBusy } = request;
  const session = await replica.resolve(to, caller);
  if (session.itemsById.has(item)) return { ...replyFor(context, session, item), repeated: true };
  const gate = await admitFollowUp(context, session, request);
  await refuseIfDiskIsLow(home);
  const agentStateOf = ifBusy === "reject" ? await agentStatesOf(bus, [session]) : null;

  const decide = async (): Promise<DispatchEntry | null> => {
    if (session.itemsById.has(item)) return null;
    if (agentStateOf !== null && isBusy(session, agentStateOf(session))) {
      throw new Refusal(`${nameOf(session)} is busy. Use --if-busy queue or force, or send later.`);
    }
    return {
      ...headerFor(session, Date.now()),
      type: "dispatch",
      item,
      prompt: text,
      from: caller,
      ...gate,
      force: ifBusy === "force" || undefined,
      // A session that is reopened hears what could not reach it.
      retry: hasEnded(session) ? deadWakes(session).map(({ id }) => id) : undefined,
    };
  };
  await router.settle(session.id, () => store(context, decide, ifBusy === "reject"));
  return replyFor(context, session, item);
}

async function admitFollowUp(
  context: Context,
  session: Session,
  { caller, checks: asked = [], keepChecks }: Send,
): Promise<Gate> {
  const { ledger } = context.replica;
  const kept = keepChecks
    ? checksOf(latestItem(session)).filter((one) => !isLandingCheck(one))
    : [];
  const checks = [...new Set([...kept, ...asked])];
  if (isPlan(session)) {
    throw new Refusal(
      `${nameOf(session)} is a plan. Send to one of its tasks, or add to its file and run \`bestir plan\` again.`,
    );
  }
  if (session.id === caller) throw new Refusal("A session cannot send to itself. Just go on.");
  if (caller !== null) {
    const sender = resolveSession(ledger, caller, null);
    if (!isInChargeOf(caller, session)) {
      throw new Refusal(
        `${nameOf(session)} is not below this session. To reach your parent, report.`,
      );
    }
    await enforce(context, sender, denialOfWork(sender));
  }
  if (recordOf(context.router.control, session.host)?.removed) {
    throw new Refusal(
      `Host ${session.host} was removed, so ${nameOf(session)} cannot go on. Start a new session.`,
    );
  }
  let gate: Gate = {};
  if (checks.length > 0) {
    if (checks.some(isReviewCheck) && session.spec.worktree === undefined) {
      throw new Refusal(
        `A review needs a worktree, and ${nameOf(session)} has none. Leave that check out.`,
      );
    }
    refuseUnmeetable(checks, session.spec.grant);
    // A worktree may be yet to be made, or made again.
    const cwd = session.spec.worktree?.repository ?? session.spec.cwd;
    const terms = await askHost(context.bus, session.host, "terms", {
      checks,
      cwd,
      session: session.id,
    });
    gate = terms.gate ?? { checks };
  }
  if (hasEnded(session)) refuseIfAdopted(ledger, session);
  await refuseIfOverBudget(context, session);
  return gate;
}

function replyFor({ router }: Context, session: Session, item: string): Dispatched {
  const { name, worktree } = session.spec;
  const held = isHalted(session, router.halt);
  const sent = session.itemsById.get(item);
  const previous = sent?.previous;
  const dropped =
    sent && previous ? checksOf(previous).filter((one) => !checksOf(sent).includes(one)) : [];
  const droppedChecks = dropped.length > 0 ? dropped : undefined;
  const target = previous?.landed && targetOf(previous);
  const freshBase = target ? targetName(target) : undefined;
  return { id: session.id, item, name, held, branch: worktree?.branch, freshBase, droppedChecks };
}

import type { Bus } from "@bestir/bus";
import {
  type Denial,
  deadWakes,
  denialEntry,
  denialOfChild,
  denialOfWork,
  exitsFor,
  grantFor,
  hasEnded,
  headerFor,
  isAborted,
  isBusy,
  isHalted,
  isInChargeOf,
  type Ledger,
  latestItem,
  lineageOf,
  nameOf,
  predecessorFor,
  refuseAdoption,
  refuseIfAdopted,
  refuseUnmeetable,
  resolveSession,
  type Session,
} from "@bestir/core";
import { refuseIfDiskIsLow } from "@bestir/machine";
import {
  type DispatchEntry,
  type Exits,
  FORMAT_VERSION,
  Refusal,
  type ReplyOf,
  type RequestOf,
  type RouterOperations,
} from "@bestir/protocol";
import { askHost, preflight, recordOf, refuseIfAttached } from "../hosts.ts";
import type { HandlersOf, RequestContext } from "./context.ts";

type Dispatch = RequestOf<RouterOperations["dispatch"]>;
type Send = RequestOf<RouterOperations["send"]>;
type Dispatched = ReplyOf<RouterOperations["send"]>;

/** Where a new session goes in its tree. */
interface Position {
  readonly parent: Session | null;
  /** The session that it supersedes. */
  readonly predecessor: Session | null;
}

/** What its host has settled of a new session. */
interface HostAnswers {
  readonly resolved: Awaited<ReturnType<typeof preflight>>;
  readonly exits: Exits;
}

/** Every session and every follow-up starts here, whichever client asked for it. */
export function dispatching(context: RequestContext): HandlersOf<"dispatch" | "send"> {
  return {
    dispatch: (request) => dispatch(context, request),
    send: (request) => send(context, request),
  };
}

async function dispatch(context: RequestContext, request: Dispatch): Promise<Dispatched> {
  const { replica, router } = context;
  const { ledger } = replica;
  const { id, item, name } = request;
  await replica.catchUp();
  if (ledger.retired.has(id)) return { id, item, name: name ?? id, held: false, pruned: true };
  const repeated = ledger.sessions.has(id);
  if (!repeated) await openSession(context, request);
  const session = resolveSession(ledger, id, null);
  if (session.spec.supersedes !== undefined) await router.settle(session.spec.supersedes);
  return { ...replyFor(context, session, session.first.id), repeated: repeated || undefined };
}

/** The slow questions come first, so that little can change between checking the limits and the write. */
async function openSession(context: RequestContext, request: Dispatch): Promise<void> {
  const { bus, home, replica } = context;
  await refuseIfDiskIsLow(home);
  const position = positionOf(replica.ledger, request);
  const { parent, predecessor } = position;
  const answers = await askItsHost(bus, request);
  await refuseIfOverBudget(context, parent);
  // Superseding ends its process, unless an abort has seen to that already.
  if (predecessor !== null && !isAborted(predecessor, latestItem(predecessor))) {
    const remedy = `To supersede it anyway, run \`bestir abort ${predecessor.id} --force\` first.`;
    await refuseIfAttached(bus, predecessor, remedy);
  }

  const decide = async (): Promise<DispatchEntry | null> => {
    if (replica.ledger.sessions.has(request.id)) return null;
    await admit(context, request, position);
    return firstEntry(request, position, answers);
  };
  const isLimited = parent !== null && request.caller !== null;
  await store(context, decide, isLimited || predecessor !== null || request.adopts !== undefined);
}

/** An entry that takes something scarce, such as a tree's last place, goes in by compare-and-set. */
async function store(
  { replica }: RequestContext,
  decide: () => Promise<DispatchEntry | null>,
  hasRivals: boolean,
): Promise<void> {
  if (hasRivals) return replica.appendAtEnd(decide);
  const entry = await decide();
  if (entry !== null) await replica.append(entry);
}

function positionOf(ledger: Ledger, request: Dispatch): Position {
  const { caller } = request;
  const predecessor = predecessorOf(ledger, request);
  const reference = predecessor === null ? (request.parent ?? caller) : predecessor.spec.parent;
  return {
    parent: reference === null ? null : resolveSession(ledger, reference, caller),
    predecessor,
  };
}

function predecessorOf(ledger: Ledger, request: Dispatch): Session | null {
  const { supersedes } = request;
  return supersedes === undefined ? null : predecessorFor(ledger, { ...request, supersedes });
}

/** Throws the host's refusal of a session that could not start, or be checked, there. */
async function askItsHost(bus: Bus, request: Dispatch): Promise<HostAnswers> {
  const { id: session, name, host, agent, args, cwd, environment, checks = [] } = request;
  const worktree = request.worktree && { ...request.worktree, session, name };
  if (worktree && request.adopts) {
    throw new Refusal("An adopted agent stays where it is. Leave the worktree out.");
  }
  const launch = { agent, args, cwd, environment, session, worktree };
  const resolved = await preflight(bus, host, { ...launch, prompted: request.prompt !== null });
  if (worktree && !resolved.worktree) {
    throw new Refusal(
      `The runner on host ${host} is too old for --worktree. Restart it with this version.`,
    );
  }
  const { exits } = await askHost(bus, host, "terms", { checks, cwd, environment });
  return { resolved, exits };
}

/** Refuses a session that the tree, as it is now, has no place for. */
async function admit(
  context: RequestContext,
  request: Dispatch,
  { parent, predecessor }: Position,
): Promise<void> {
  const { ledger } = context.replica;
  if (predecessorOf(ledger, request) !== predecessor) {
    throw new Refusal("That name has just passed to another session. Use the id.");
  }
  if (request.adopts) refuseAdoption(ledger, request.adopts.conversation, request.caller);
  if (parent !== null && isAborted(parent, latestItem(parent))) {
    throw new Refusal(`${nameOf(parent)} was aborted, so it can have no new children.`);
  }
  if (parent === null || request.caller === null) return;
  const caller = lineageOf(parent).find(({ id }) => id === request.caller);
  if (caller === undefined) {
    throw new Refusal("A session dispatches only below itself. Leave --parent out.");
  }
  await enforce(context, caller, denialOfWork(caller) ?? denialOfChild(parent));
}

function firstEntry(
  request: Dispatch,
  { parent, predecessor }: Position,
  answers: HostAnswers,
): DispatchEntry {
  const { id, item, host, caller, prompt, checks, agent, args, cwd, subscribe } = request;
  const grant = grantFor(request.grant ?? {}, parent, caller !== null);
  refuseUnmeetable(checks ?? [], grant);
  const spec = {
    name: request.name ?? `${agent}-${id.slice(0, 4)}`,
    agent,
    args,
    cwd,
    parent: parent?.id ?? null,
    subscribe,
    grant,
    exits: exitsFor(request.exits, answers.exits),
    maxTokens: request.maxTokens,
    supersedes: predecessor?.id,
    adopts: request.adopts,
    ...answers.resolved,
  };
  const header = { v: FORMAT_VERSION, host, session: id, item, at: Date.now() } as const;
  return { ...header, type: "dispatch", prompt, from: caller, spec, checks };
}

async function send(context: RequestContext, request: Send): Promise<Dispatched> {
  const { home, replica, router, agentStates } = context;
  const { to, item, text, caller, ifBusy, checks } = request;
  await replica.catchUp();
  const session = resolveSession(replica.ledger, to, caller);
  if (session.itemsById.has(item)) return { ...replyFor(context, session, item), repeated: true };
  await admitFollowUp(context, session, request);
  await refuseIfDiskIsLow(home);
  const agentStateOf = ifBusy === "reject" ? await agentStates.of([session]) : null;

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
      checks,
      force: ifBusy === "force" || undefined,
      // A session that is reopened hears what could not reach it.
      retry: hasEnded(session) ? deadWakes(session).map(({ id }) => id) : undefined,
    };
  };
  await router.settle(session.id, () => store(context, decide, ifBusy === "reject"));
  return replyFor(context, session, item);
}

async function admitFollowUp(
  context: RequestContext,
  session: Session,
  { caller, checks = [] }: Send,
): Promise<void> {
  const { ledger } = context.replica;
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
  if (checks.length > 0) {
    refuseUnmeetable(checks, session.spec.grant);
    // A worktree may be yet to be made, or made again.
    const cwd = session.spec.worktree?.repository ?? session.spec.cwd;
    await askHost(context.bus, session.host, "terms", { checks, cwd, session: session.id });
  }
  if (hasEnded(session)) refuseIfAdopted(ledger, session);
  await refuseIfOverBudget(context, session);
}

/** Refuses the caller now, and stores the denial, so that its parent is told by a wake. */
async function enforce(
  { replica }: RequestContext,
  caller: Session,
  denial: Denial | null,
): Promise<void> {
  if (denial === null) return;
  await replica.append(denialEntry(caller, denial, Date.now()));
  throw new Refusal(denial.reason);
}

/** Applies to people as well as sessions. If the usage cannot be read, refuse: it may be over. */
async function refuseIfOverBudget(
  { meter }: RequestContext,
  session: Session | null,
): Promise<void> {
  for (const top of session === null ? [] : lineageOf(session)) {
    const standing = await meter.standingOf(top);
    if (standing.is !== "within") throw new Refusal(standing.reason);
  }
}

function replyFor({ router }: RequestContext, session: Session, item: string): Dispatched {
  const { name, worktree } = session.spec;
  const held = isHalted(session, router.halt);
  return { id: session.id, item, name, held, branch: worktree?.branch };
}

// Gives a session a process, taking its conversation over if a person began that by hand.
import { rm } from "node:fs/promises";
import { type Adapter, adapterFor } from "@bestir/agents";
import {
  attemptEntry,
  broughtConversation,
  handoverOf,
  hasSpokenIn,
  headerFor,
  isLaunchAborted,
  isOverParallel,
  isPassingShortage,
  itemIn,
  type Session,
  turnParts,
  turnText,
  worktreeOf,
} from "@bestir/core";
import { withPortsOf } from "@bestir/git";
import {
  type Environment,
  endProcessTree,
  environmentOfProcess,
  identify,
  newId,
  TERMINAL_VARIABLE,
  withoutNestingMarkers,
} from "@bestir/machine";
import { bucketKey, type Fence, messageOf, Refusal } from "@bestir/protocol";
import type { ServiceContext } from "@bestir/runtime";
import { launchSettings } from "../environment.ts";
import type { RunnerParts } from "../parts.ts";
import { alignItemsGiven, markItemGiven } from "./reports.ts";
import type { Prepared } from "./worktrees.ts";

/**
 * The one way that a session gets a process: its first launch, a cold resume or a revival. `fence`
 * is that of a claim just won for this launch. The attempt is stored before it.
 */
export async function launch(
  { context, pty, replica }: RunnerParts,
  session: Session,
  messages: string[],
  fence: Fence,
  prepared: Prepared,
): Promise<void> {
  const { home, log } = context;
  const { name, agent, cwd } = session.spec;
  const terminal = newId();
  const draft = attemptEntry(session, Date.now(), { via: "cold", fence, terminal, messages });
  const miss = async (error: unknown): Promise<void> => {
    // This throws for a stale fence, and then the attempt is the new owner's to close.
    await pty.call("fence", { fence });
    const reason = messageOf(error);
    const failure = { attempt: draft.attempt, counts: !isPassingShortage(session, reason), reason };
    await replica.append({ ...headerFor(session, Date.now()), type: "miss", ...failure });
  };
  const adapter = adapterFor(agent);
  const setting = prepared instanceof Refusal ? prepared : await launchSettings(context, session);
  if (setting instanceof Refusal) {
    const stored = await replica.append({ ...draft, conversation: session.conversation });
    return stored ? miss(setting) : undefined;
  }
  const made = prepared instanceof Refusal ? undefined : prepared;
  const { args } = setting;
  const env = made ? await withPortsOf(home, session.id, setting.env) : setting.env;
  const base = made?.base === worktreeOf(session)?.base ? undefined : made?.base;
  const complaint = made?.warning;
  const isTold = session.attempts.some(({ entry }) => entry.warning === complaint);
  const warning = isTold ? undefined : complaint;
  const { conversation, resume } = await conversationFor(session, messages, adapter, env);
  if (!(await replica.append({ ...draft, conversation, warning, base }))) return;
  // The next step closes the attempt as never sent.
  if (session.launch !== null && isLaunchAborted(session, session.launch)) return;
  if (isOverParallel(session)) return;

  try {
    await alignItemsGiven(home, replica, session);
    await markItemGiven(home, session, messages);
    const folder = home.terminal(terminal);
    const turn = { text: turnText(session, messages), parts: turnParts(session, messages) };
    const plan = { args, cwd, env, folder, conversation, resume, ...turn };
    const command = await adapter.prepare(plan);
    const label = { id: session.id, name, agent };
    await pty.call("launch", { fence, terminal, session: label, cwd, command });
    log.info({ session: session.id, terminal, messages, resume }, "delivering cold");
  } catch (error) {
    // With no reply, it may have launched. The next connection will see.
    if (!pty.isOpen) throw error;
    if (pty.terminals.has(terminal)) throw error;
    await rm(home.terminal(terminal), { recursive: true, force: true });
    await miss(error);
  }
}

/** A conversation that has held anything is resumed, even if that must fail. Only a new try replaces it. */
async function conversationFor(
  session: Session,
  messages: readonly string[],
  { conversations }: Adapter,
  env: Environment,
): Promise<{ conversation: string | null; resume: boolean }> {
  if (conversations === null) return { conversation: null, resume: false };
  const { conversation } = session;
  const isOver =
    itemIn(session, messages)?.dispatch.afresh !== undefined &&
    hasSpokenIn(session, conversation ?? "");
  const resume =
    conversation !== null &&
    !isOver &&
    (hasSpokenIn(session, conversation) ||
      conversation === broughtConversation(session.spec) ||
      (await conversations.transcript(env, conversation).read()).begun);
  return { conversation: resume ? conversation : conversations.newId(), resume };
}

/** Whether no hand-started process stands in the way of a launch. If one does, it moves that on. */
export async function makeWayFor(
  { context, pty, terminalStore }: RunnerParts,
  session: Session,
): Promise<boolean> {
  const { adopts, conversation, agent } = session.spec;
  if (conversation !== undefined && session.launch === null) {
    // It may have been opened again while the session was in line.
    const settings = await launchSettings(context, session);
    if (settings instanceof Refusal) return true;
    return !(await adapterFor(agent).conversations?.holderOf?.(settings.env, conversation));
  }
  const terminal = adopts && pty.terminals.get(adopts.terminal);
  if (adopts === undefined || terminal === undefined || session.launch !== null) return true;
  const { value: state } = await terminalStore.read(bucketKey(session.host, terminal.id));
  const handover = handoverOf(adopts.conversation, state, terminal.viewers);
  if (handover.do === "end") await takeOver(context, session, terminal.id, handover.pid);
  return handover.do === "launch";
}

/** The shell and its other jobs stay. The session goes on with the keys that the agent had. */
async function takeOver(
  context: ServiceContext,
  session: Session,
  terminal: string,
  pid: number,
): Promise<void> {
  const agent = await identify(pid);
  const env = await environmentOfProcess(pid);
  // The pid comes from a stored state, and may since have been given to another process.
  if (agent === null || (env !== null && env[TERMINAL_VARIABLE] !== terminal)) return;
  await launchSettings(context, session, env ? withoutNestingMarkers(env) : undefined);
  context.log.info({ session: session.id, terminal }, "taking over a hand-started agent");
  await endProcessTree(null, agent, false);
}

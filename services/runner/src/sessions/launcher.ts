import { rm } from "node:fs/promises";
import { type Adapter, adapterFor } from "@bestir/agents";
import type { Replica } from "@bestir/bus";
import {
  attemptEntry,
  broughtConversation,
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
import { type Environment, newId, type PtyClient } from "@bestir/machine";
import { type Fence, messageOf, Refusal } from "@bestir/protocol";
import type { ServiceContext } from "@bestir/runtime";
import { launchSettings } from "../environment.ts";
import { alignItemsGiven, markItemGiven } from "./reports.ts";
import type { Prepared } from "./worktrees.ts";

/** The one way that a session gets a process: its first launch, a cold resume or a revival. */
export class Launcher {
  readonly #context: ServiceContext;
  readonly #pty: PtyClient;
  readonly #replica: Replica;

  constructor(context: ServiceContext, pty: PtyClient, replica: Replica) {
    this.#context = context;
    this.#pty = pty;
    this.#replica = replica;
  }

  /** `fence` is that of a claim just won for this launch. The attempt is stored before it. */
  async launch(
    session: Session,
    messages: string[],
    fence: Fence,
    prepared: Prepared,
  ): Promise<void> {
    const { home, log } = this.#context;
    const { name, agent, cwd } = session.spec;
    const terminal = newId();
    const draft = attemptEntry(session, Date.now(), { via: "cold", fence, terminal, messages });
    const adapter = adapterFor(agent);
    const setting =
      prepared instanceof Refusal ? prepared : await launchSettings(this.#context, session);
    if (setting instanceof Refusal) {
      const stored = await this.#replica.append({ ...draft, conversation: session.conversation });
      return stored ? this.#miss(session, draft.attempt, fence, setting) : undefined;
    }
    const made = prepared instanceof Refusal ? undefined : prepared;
    const { args } = setting;
    const env = made ? await withPortsOf(home, session.id, setting.env) : setting.env;
    const base = made?.base === worktreeOf(session)?.base ? undefined : made?.base;
    const complaint = made?.warning;
    const isTold = session.attempts.some(({ entry }) => entry.warning === complaint);
    const warning = isTold ? undefined : complaint;
    const { conversation, resume } = await conversationFor(session, messages, adapter, env);
    if (!(await this.#replica.append({ ...draft, conversation, warning, base }))) return;
    // The next step closes the attempt as never sent.
    if (session.launch !== null && isLaunchAborted(session, session.launch)) return;
    if (isOverParallel(session)) return;

    try {
      await alignItemsGiven(home, this.#replica, session);
      await markItemGiven(home, session, messages);
      const folder = home.terminal(terminal);
      const turn = { text: turnText(session, messages), parts: turnParts(session, messages) };
      const plan = { args, cwd, env, folder, conversation, resume, ...turn };
      const command = await adapter.prepare(plan);
      const label = { id: session.id, name, agent };
      await this.#pty.call("launch", { fence, terminal, session: label, cwd, command });
      log.info({ session: session.id, terminal, messages, resume }, "delivering cold");
    } catch (error) {
      // With no reply, it may have launched. The next connection will see.
      if (!this.#pty.isOpen) throw error;
      if (this.#pty.terminals.has(terminal)) throw error;
      await rm(home.terminal(terminal), { recursive: true, force: true });
      await this.#miss(session, draft.attempt, fence, error);
    }
  }

  async #miss(session: Session, attempt: number, fence: Fence, error: unknown): Promise<void> {
    // This throws for a stale fence, and then the attempt is the new owner's to close.
    await this.#pty.call("fence", { fence });
    const reason = messageOf(error);
    const failure = { attempt, counts: !isPassingShortage(session, reason), reason };
    await this.#replica.append({ ...headerFor(session, Date.now()), type: "miss", ...failure });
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

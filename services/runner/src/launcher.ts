import { rm } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { type Adapter, adapterFor } from "@bestir/agents";
import type { Replica } from "@bestir/bus";
import {
  attemptEntry,
  hasSpokenIn,
  headerFor,
  isAborted,
  isLaunchAborted,
  isPassingShortage,
  latestItem,
  type Session,
  turnText,
} from "@bestir/core";
import { WorktreeMaker } from "@bestir/git";
import { type Environment, newId, type PtyClient } from "@bestir/machine";
import { type Fence, messageOf, Refusal, type Worktree } from "@bestir/protocol";
import type { ServiceContext } from "@bestir/runtime";
import { alignItemsGiven, markItemGiven } from "./current-item.ts";
import { launchSetting } from "./environment.ts";

/** How soon an abort stops a git hook that is still running. */
const ABORT_POLL_MS = 250;
/** Most checkouts take less, and their launch then follows at once. */
const CHECKOUT_WAIT_MS = 1_000;

/** A worktree that is ready, perhaps with its hook's complaint, or why there can be none. */
type Prepared = { readonly warning?: string | undefined } | Refusal;

/** The one way that a session gets a process: its first launch, a cold resume or a revival. */
export class Launcher {
  readonly #checkouts = new WeakMap<Session, Promise<Prepared>>();
  readonly #context: ServiceContext;
  readonly #pty: PtyClient;
  readonly #replica: Replica;
  readonly #worktrees: WorktreeMaker;

  constructor(context: ServiceContext, pty: PtyClient, replica: Replica) {
    this.#context = context;
    this.#pty = pty;
    this.#replica = replica;
    this.#worktrees = new WorktreeMaker(context);
  }

  /**
   * Makes the session's worktree, if it has one. That can take minutes, so it goes on in the
   * background, and this says "pending" until it is over.
   */
  async prepare(session: Session): Promise<Prepared | "pending"> {
    const { spec } = session;
    if (spec.worktree === undefined) return {};
    const known = this.#checkouts.get(session);
    const checkout = known ?? this.#checkOut(session, spec.worktree);
    this.#checkouts.set(session, checkout);
    const result = await Promise.race([
      checkout,
      sleep(CHECKOUT_WAIT_MS, "pending" as const),
    ]).catch((error: unknown) => {
      this.#checkouts.delete(session);
      throw error;
    });
    if (result === "pending") return result;
    this.#checkouts.delete(session);
    // One that ended while nobody was asking may have been cleaned away since.
    return known === undefined || result instanceof Refusal ? result : this.prepare(session);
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
      prepared instanceof Refusal ? prepared : await launchSetting(this.#context, session);
    if (setting instanceof Refusal) {
      const stored = await this.#replica.append({ ...draft, conversation: session.conversation });
      return stored ? this.#miss(session, draft.attempt, fence, setting) : undefined;
    }
    const { env, args } = setting;
    const complaint = prepared instanceof Refusal ? undefined : prepared.warning;
    const isTold = session.attempts.some(({ entry }) => entry.warning === complaint);
    const warning = isTold ? undefined : complaint;
    const { conversation, resume } = await conversationFor(session, adapter, env);
    if (!(await this.#replica.append({ ...draft, conversation, warning }))) return;
    // The next step closes the attempt as never sent.
    if (session.launch !== null && isLaunchAborted(session, session.launch)) return;

    try {
      await alignItemsGiven(home, this.#replica, session);
      await markItemGiven(home, session, messages);
      const folder = home.terminal(terminal);
      const text = turnText(session, messages);
      const command = await adapter.prepare({ args, cwd, env, folder, conversation, resume, text });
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

  async #checkOut(session: Session, worktree: Worktree): Promise<Prepared> {
    const setting = await launchSetting(this.#context, session);
    if (setting instanceof Refusal) return setting;
    const unwanted = new AbortController();
    const watching = setInterval(() => {
      if (isAborted(session, latestItem(session))) unwanted.abort();
    }, ABORT_POLL_MS);
    const { name, cwd } = session.spec;
    const owner = { id: session.id, name, cwd, worktree, env: setting.env };
    return this.#worktrees.ensure(owner, unwanted.signal).finally(() => clearInterval(watching));
  }

  async #miss(session: Session, attempt: number, fence: Fence, error: unknown): Promise<void> {
    // This throws for a stale fence, and then the attempt is the new owner's to close.
    await this.#pty.call("fence", { fence });
    const reason = messageOf(error);
    const failure = { attempt, counts: !isPassingShortage(session, reason), reason };
    await this.#replica.append({ ...headerFor(session, Date.now()), type: "miss", ...failure });
  }
}

/** A conversation that has held anything is resumed, even if that must fail. It is never replaced. */
async function conversationFor(
  session: Session,
  { conversations }: Adapter,
  env: Environment,
): Promise<{ conversation: string | null; resume: boolean }> {
  if (conversations === null) return { conversation: null, resume: false };
  const { conversation } = session;
  const resume =
    conversation !== null &&
    (hasSpokenIn(session, conversation) ||
      conversation === session.spec.adopts?.conversation ||
      (await conversations.transcript(env, conversation).read()).begun);
  return { conversation: resume ? conversation : conversations.newId(), resume };
}

import { setTimeout as sleep } from "node:timers/promises";
import { isAborted, latestItem, type Session } from "@bestir/core";
import { WorktreeMaker } from "@bestir/git";
import { Refusal, type Worktree } from "@bestir/protocol";
import type { ServiceContext } from "@bestir/runtime";
import { launchSettings } from "../environment.ts";

/** How soon an abort stops a git hook that is still running. */
const ABORT_POLL_MS = 250;
/** Most checkouts take less, and their launch then follows at once. */
const CHECKOUT_WAIT_MS = 1_000;

/** A worktree that is ready, perhaps with its hook's complaint, or why there can be none. */
export type Prepared = { readonly warning?: string | undefined } | Refusal;

/** Makes sessions' worktrees in the background, since a checkout and its hook can take minutes. */
export class Checkouts {
  readonly #running = new WeakMap<Session, Promise<Prepared>>();
  readonly #context: ServiceContext;
  readonly #worktrees: WorktreeMaker;

  constructor(context: ServiceContext) {
    this.#context = context;
    this.#worktrees = new WorktreeMaker(context);
  }

  /** Starts the session's checkout, if it needs one, and gives "pending" until that is over. */
  async prepare(session: Session): Promise<Prepared | "pending"> {
    const { spec } = session;
    if (spec.worktree === undefined) return {};
    const known = this.#running.get(session);
    const checkout = known ?? this.#checkOut(session, spec.worktree);
    this.#running.set(session, checkout);
    const result = await Promise.race([
      checkout,
      sleep(CHECKOUT_WAIT_MS, "pending" as const),
    ]).catch((error: unknown) => {
      this.#running.delete(session);
      throw error;
    });
    if (result === "pending") return result;
    this.#running.delete(session);
    // One that ended while nobody was asking may have been cleaned away since.
    return known === undefined || result instanceof Refusal ? result : this.prepare(session);
  }

  async #checkOut(session: Session, worktree: Worktree): Promise<Prepared> {
    const setting = await launchSettings(this.#context, session);
    if (setting instanceof Refusal) return setting;
    const unwanted = new AbortController();
    const watching = setInterval(() => {
      if (isAborted(session, latestItem(session))) unwanted.abort();
    }, ABORT_POLL_MS);
    const { name, cwd } = session.spec;
    const owner = { id: session.id, name, cwd, worktree, env: setting.env };
    return this.#worktrees.ensure(owner, unwanted.signal).finally(() => clearInterval(watching));
  }
}

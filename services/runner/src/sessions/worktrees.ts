import {
  hasEnded,
  isAborted,
  landedOf,
  latestItem,
  mayRemoveWorktree,
  nameOf,
  type Session,
  setupFailed,
  standingOf,
  targetOf,
  treeOf,
  tryOf,
} from "@bestir/core";
import {
  ensureWorktree,
  type Git,
  type MadeWorktree,
  readTarget,
  refOf,
  removeSpentWorktree,
  type Start,
} from "@bestir/git";
import type { Environment } from "@bestir/machine";
import { messageOf, Refusal, type Worktree } from "@bestir/protocol";
import { Reconciler } from "@bestir/runtime";
import { launchSettings, sessionEnvironment } from "../environment.ts";
import { commitWork } from "../landing/submit.ts";
import type { RunnerParts } from "../parts.ts";

/** The worktree that is ready, if the session has one, or why there can be no launch. */
export type Prepared = MadeWorktree | Refusal | undefined;

interface Making {
  /** The result is for this many items and attempts. Any more, and it is out of date. */
  readonly version: number;
  readonly stop: AbortController;
  readonly over: Promise<void>;
  result?: MadeWorktree | Refusal;
}

/** A set-up can take minutes, so it runs apart from the driver, which would otherwise read as stuck. */
export class Worktrees {
  readonly #parts: RunnerParts;
  readonly #onMade: (id: string) => void;
  readonly #making = new Map<Session, Making>();
  /** By id: the sessions whose worktrees are due to go. */
  readonly #spent = new Map<string, Session>();
  readonly #removedAfter = new WeakSet<object>();
  readonly #removals: Reconciler;

  constructor(parts: RunnerParts, onMade: (id: string) => void) {
    this.#parts = parts;
    this.#onMade = onMade;
    this.#removals = new Reconciler(() => this.#removeSpent(), parts.context.log);
  }

  /** For a launch that is due. Gives "pending" until `onMade` is called, and when a failed set-up has failed the item. */
  async prepare(session: Session): Promise<Prepared | "pending"> {
    if (session.spec.worktree === undefined) return undefined;
    const setting = await launchSettings(this.#parts.context, session);
    if (setting instanceof Refusal) return setting;
    const made = this.#resultOrStart(session, setting.env);
    if (made === null) return "pending";
    if (made instanceof Refusal || made.failure === undefined) return made;
    await this.#parts.replica.append(setupFailed(session, made.failure, Date.now()));
    return "pending";
  }

  #resultOrStart(session: Session, env: Environment): MadeWorktree | Refusal | null {
    const version = session.items.length + session.attempts.length;
    const known = this.#making.get(session);
    if (known !== undefined && known.result === undefined) return null;
    if (known?.version === version) return known.result ?? null;
    const stop = new AbortController();
    const over = this.make(session, env, stop.signal)
      .catch((error: unknown) => new Refusal(messageOf(error)))
      .then((result) => {
        if (stop.signal.aborted) this.#making.delete(session);
        else making.result = result;
        this.#onMade(session.id);
      });
    const making: Making = { version, stop, over };
    this.#making.set(session, making);
    return null;
  }

  make(session: Session, env: Environment, signal: AbortSignal): Promise<MadeWorktree | Refusal> {
    const { name, cwd, setup } = session.spec;
    const worktree = session.spec.worktree as Worktree;
    return ensureWorktree(this.#parts.context.home, {
      ...{ id: session.id, name, cwd, worktree, env, setup, signal },
      try: tryOf(session),
      start: (git) => startOf(session, worktree, git, env),
    });
  }

  /** Takes in a change to one of this host's sessions. */
  note(session: Session): void {
    const item = latestItem(session);
    if (hasEnded(session) || isAborted(session, item)) {
      const making = this.#making.get(session);
      making?.stop.abort();
      if (making?.result !== undefined) this.#making.delete(session);
    }
    if (!session.spec.worktree || !mayRemoveWorktree(session) || this.#removedAfter.has(item))
      return;
    this.#removedAfter.add(item);
    this.#spent.set(session.id, session);
    this.#removals.touch("spent");
  }

  /** Whether its worktree is due to be removed. */
  isSpent(id: string): boolean {
    return this.#spent.has(id);
  }

  async stop(): Promise<void> {
    const making = [...this.#making.values()];
    for (const { stop } of making) stop.abort();
    await Promise.all([this.#removals.stop(), ...making.map(({ over }) => over)]);
  }

  async #removeSpent(): Promise<number | null> {
    const [session] = this.#spent.values();
    if (session === undefined) return null;
    this.#spent.delete(session.id);
    const { home, log } = this.#parts.context;
    const reasons = await removeSpentWorktree(home, session.id, {
      env: () => sessionEnvironment(this.#parts.context, session),
      isThrowaway: session.spec.reviews !== undefined,
      // A child that was left to run on may work in the same folder.
      isStillSpent: () =>
        mayRemoveWorktree(session) &&
        treeOf(session).every((one) => hasEnded(one) || one.spec.worktree !== undefined),
    }).catch((error: unknown) => [messageOf(error)]);
    if (reasons.length > 0) log.info({ session: session.id, reasons }, "worktree kept");
    return 0;
  }
}

/** The base as it is now, and the work of each session that this one comes after. */
async function startOf(
  session: Session,
  { base: planned, baseRef, isBaseLate, repository }: Worktree,
  git: Git,
  env: Environment,
): Promise<Start> {
  const target = targetOf(latestItem(session));
  const ref = target && landedOf(session) !== null ? refOf(target) : isBaseLate ? baseRef : null;
  // With no network it starts from the last fetch. Its landing will meet whatever came since.
  if (target?.remote && ref === refOf(target)) await readTarget(git, target).catch(() => {});
  const base = (ref !== null && (await git.commitOf(ref))) || planned;

  const merges: Start["merges"][number][] = [];
  for (const { session: earlier } of session.dependencies.map(standingOf)) {
    if (earlier.host !== session.host || earlier.spec.worktree?.repository !== repository) continue;
    const commit = landedOf(earlier) ?? (await workOf(earlier, earlier.spec.worktree, git, env));
    if (commit !== null && !(await git.contains(base, commit))) {
      merges.push({ name: nameOf(earlier), commit });
    }
  }
  return { base, merges };
}

/** All that a finished session made, whether or not it committed that. */
async function workOf(
  session: Session,
  { branch }: Worktree,
  git: Git,
  env: Environment,
): Promise<string | null> {
  const left =
    hasEnded(session) && (await commitWork(session, env, session.spec.name).catch(() => null));
  return left && "commit" in left ? left.commit : git.commitOf(`refs/heads/${branch}`);
}

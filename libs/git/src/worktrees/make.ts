import { rm, stat } from "node:fs/promises";
import { type Environment, ifPresent, makeFolder, withoutNestingMarkers } from "@bestir/machine";
import { FORMAT_VERSION, messageOf, Refusal, type Worktree } from "@bestir/protocol";
import type { ServiceContext } from "@bestir/runtime";
import { SerialQueues } from "@bestir/runtime";
import { runCheckoutHook } from "./checkout-hook.ts";
import { Git } from "./git.ts";
import {
  readRecord,
  type WorktreeRecord,
  withRepositoryLock,
  withWorktreeLock,
  writeRecord,
} from "./records.ts";

/** A checkout may fetch large files, and the repository's hook may install dependencies. */
const CHECKOUT_TIMEOUT_MS = 15 * 60_000;

interface Owner {
  readonly id: string;
  readonly name: string;
  readonly cwd: string;
  readonly worktree: Worktree;
  /** Git's hooks and filters need the programs and keys that the session has. */
  readonly env: Environment;
}

interface MadeWorktree {
  /** False if it was there already. */
  readonly isNew: boolean;
  /** What went wrong in the `post-checkout` hook, when the worktree was last made. */
  readonly warning: string | undefined;
}

/** Makes sessions' worktrees, one at a time for each repository. */
export class WorktreeMaker {
  readonly #context: Pick<ServiceContext, "home" | "signal">;
  readonly #hookTimeoutMs: number;
  /** A lock is waited for only so long, and a turn here for as long as it takes. */
  readonly #turns = new SerialQueues();

  constructor(
    context: Pick<ServiceContext, "home" | "signal">,
    hookTimeoutMs: number = CHECKOUT_TIMEOUT_MS,
  ) {
    this.#hookTimeoutMs = hookTimeoutMs;
    this.#context = context;
  }

  /**
   * Afterwards the worktree is there, whether it never was, was left half made, or has been
   * cleaned away. Gives the refusal if git cannot make it. `unwanted` stops a hook that still runs.
   */
  ensure(
    { id, name, cwd, worktree, env: own }: Owner,
    unwanted?: AbortSignal,
  ): Promise<MadeWorktree | Refusal> {
    const { home, signal } = this.#context;
    const env = withoutNestingMarkers(own);
    return withWorktreeLock(home, id, async () => {
      const earlier = await readRecord(home, id);
      let warning = earlier?.warning;
      const mark = (state: WorktreeRecord["state"]): Promise<void> =>
        writeRecord(home, id, { ...earlier, v: FORMAT_VERSION, name, worktree, state, warning });
      const isHalfMade = earlier?.state === "making";
      // Without its record a folder may still hold work, so only one known to be half made is replaced.
      const isWhole = !isHalfMade && (await ifPresent(stat(worktree.path))) !== null;
      const limits = { timeoutMs: CHECKOUT_TIMEOUT_MS, signal };
      const git = new Git(worktree.repository, env, limits);
      const make = async (): Promise<void> => {
        await (isHalfMade ? discard : forget)(git, worktree.path);
        await mark("making");
        await add(git, worktree, earlier?.last)
          .then(() => checkOut(new Git(worktree.path, env, limits)))
          .catch(async (error: unknown) => {
            // Left as `making`, a folder that someone then puts back would be taken for debris.
            await discard(git, worktree.path);
            await mark("removed");
            throw error;
          });
      };
      if (!isWhole) {
        try {
          await this.#turns.run(worktree.repository, () =>
            withRepositoryLock(home, worktree, make),
          );
        } catch (error) {
          signal.throwIfAborted();
          return new Refusal(`Cannot make the worktree of ${worktree.branch}: ${messageOf(error)}`);
        }
        // Outside the repository's lock, so that a slow hook holds up no other session.
        warning = await runCheckoutHook(worktree, {
          env,
          timeoutMs: this.#hookTimeoutMs,
          signal: unwanted ? AbortSignal.any([signal, unwanted]) : signal,
          mark: `hook-${id}`,
        });
        signal.throwIfAborted();
      }
      if (!isWhole || earlier?.state !== "ready") await mark("ready");
      // The folder that the session was started in need not be in the commit.
      await makeFolder(cwd);
      return { isNew: !isWhole, warning };
    });
  }
}

async function add(git: Git, worktree: Worktree, last: WorktreeRecord["last"]): Promise<void> {
  const { path, base } = worktree;
  const branch = last?.branch ?? worktree.branch;
  if (last?.branch !== null && (await git.commitOf(`refs/heads/${branch}`)) !== null) {
    await git.text("worktree", "add", "--quiet", "--no-checkout", path, branch);
    return;
  }
  // A branch that was squashed and deleted may have lost its commits since.
  const start = (last && (await git.commitOf(last.tip))) ?? base;
  const head = last?.branch === null ? ["--detach"] : ["-b", branch];
  await git.text("worktree", "add", "--quiet", "--no-checkout", ...head, path, start);
}

/** The step that `git worktree add` takes just before it runs the hook. */
function checkOut(worktree: Git): Promise<string> {
  return worktree.text("reset", "--hard", "--quiet", "--no-recurse-submodules");
}

/** Drops git's note of a worktree whose folder has gone, unless it is locked. Its branch stays. */
export async function forget(repository: Git, path: string, ...flags: string[]): Promise<void> {
  const known = await repository.lines("worktree", "list", "--porcelain");
  if (known.includes(`worktree ${path}`))
    await repository.text("worktree", "remove", ...flags, path);
}

/** Removes a half-made worktree, which git still has locked. */
export async function discard(repository: Git, path: string): Promise<void> {
  await rm(path, { recursive: true, force: true });
  await forget(repository, path, "--force", "--force");
}

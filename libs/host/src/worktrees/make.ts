import { rm, stat } from "node:fs/promises";
import { FORMAT_VERSION, messageOf, Refusal, type Worktree } from "@bestir/protocol";
import { ifPresent, makeFolder } from "../files.ts";
import { SerialQueues } from "../serial.ts";
import type { ServiceContext } from "../service.ts";
import { Git } from "./git.ts";
import {
  readRecord,
  type WorktreeRecord,
  withRepositoryLock,
  withWorktreeLock,
  writeRecord,
} from "./records.ts";

/** A checkout may fetch large files, and runs the repository's hook. */
const CHECKOUT_TIMEOUT_MS = 15 * 60_000;

interface Owner {
  readonly id: string;
  readonly name: string;
  readonly cwd: string;
  readonly worktree: Worktree;
}

/** Makes sessions' worktrees, one at a time for each repository. */
export class WorktreeMaker {
  readonly #context: Pick<ServiceContext, "home" | "env" | "signal">;
  /** A lock is waited for only so long, and a turn here for as long as it takes. */
  readonly #turns = new SerialQueues();

  constructor(context: Pick<ServiceContext, "home" | "env" | "signal">) {
    this.#context = context;
  }

  /**
   * Afterwards the worktree is there, whether it never was, was left half made, or has been
   * cleaned away. True if it had to be made. Gives the refusal if git cannot make it.
   */
  ensure(owner: Owner): Promise<boolean | Refusal> {
    const { home, signal } = this.#context;
    const { id, name, cwd, worktree } = owner;
    return withWorktreeLock(home, id, async () => {
      const earlier = await readRecord(home, id);
      // Without its record, a folder may still hold work, so only one known to be half made is replaced.
      const isThere = (await ifPresent(stat(worktree.path))) !== null;
      const isWhole = isThere && earlier?.state !== "making";
      const record = { ...earlier, v: FORMAT_VERSION, name, worktree } as const;
      if (!isWhole) {
        await writeRecord(home, id, { ...record, state: "making" });
        try {
          await this.#turns.run(worktree.repository, () =>
            withRepositoryLock(home, worktree, () => this.#add(worktree, earlier?.last)),
          );
        } catch (error) {
          signal.throwIfAborted();
          return new Refusal(`Cannot make the worktree of ${worktree.branch}: ${messageOf(error)}`);
        }
      }
      if (!isWhole || earlier?.state !== "ready") {
        await writeRecord(home, id, { ...record, state: "ready" });
      }
      // The folder that the session was started in need not be in the commit.
      await makeFolder(cwd);
      return !isWhole;
    });
  }

  async #add(worktree: Worktree, last: WorktreeRecord["last"]): Promise<void> {
    const { env, signal } = this.#context;
    const { path, repository, base } = worktree;
    const git = new Git(repository, env, { timeoutMs: CHECKOUT_TIMEOUT_MS, signal });
    await discard(git, path);
    const branch = last?.branch ?? worktree.branch;
    if (last?.branch !== null && (await git.commitOf(`refs/heads/${branch}`)) !== null) {
      await git.text("worktree", "add", "--quiet", path, branch);
      return;
    }
    // A branch that was squashed and deleted may have lost its commits since.
    const start = (last && (await git.commitOf(last.tip))) ?? base;
    const head = last?.branch === null ? ["--detach"] : ["-b", branch];
    await git.text("worktree", "add", "--quiet", ...head, path, start);
  }
}

/** Removes a worktree that holds nobody's work, and git's note of it. A branch stays. */
export async function discard(repository: Git, path: string): Promise<void> {
  await rm(path, { recursive: true, force: true });
  const known = await repository.lines("worktree", "list", "--porcelain");
  // Twice, because git locks a worktree while it makes it.
  if (known.includes(`worktree ${path}`)) {
    await repository.text("worktree", "remove", "--force", "--force", path);
  }
}

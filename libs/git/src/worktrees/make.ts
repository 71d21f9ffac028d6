// Makes a session's worktree: the first time, after a crash, after it was removed, and for a new try.
import { rm } from "node:fs/promises";
import {
  type Environment,
  type Home,
  isPresent,
  makeFolder,
  withoutNestingMarkers,
} from "@bestir/machine";
import { FORMAT_VERSION, messageOf, Refusal, type Worktree } from "@bestir/protocol";
import { mergeInto } from "../landing/commit.ts";
import { commitLeftovers } from "../landing/leftovers.ts";
import { noteByProducts } from "./by-products.ts";
import { furnish } from "./furnish.ts";
import { Git, SLOW_GIT_TIMEOUT_MS, topOf } from "./git.ts";
import { leasePorts, withPorts } from "./ports.ts";
import {
  readRecord,
  type WorktreeRecord,
  withRepositoryLock,
  withWorktreeLock,
  writeRecord,
} from "./records.ts";

/** What a new branch begins with. */
export interface Start {
  readonly base: string;
  /** Work that it is to hold besides, each with the name of the session that did it. */
  readonly merges: readonly { name: string; commit: string }[];
}

interface WorktreeOrder {
  readonly id: string;
  readonly name: string;
  readonly cwd: string;
  readonly worktree: Worktree;
  /** Git's hooks and filters need the programs and keys that the session has. */
  readonly env: Environment;
  readonly setup?: string | undefined;
  /** From 1. What an earlier try left is set aside on a branch. */
  readonly try?: number;
  /** Asked only when the branch has no work on it. By default it begins at the worktree's base. */
  start?(git: Git): Promise<Start>;
  /** Stops a hook or a set-up that is still running. */
  readonly signal: AbortSignal;
  readonly timeoutMs?: number;
}

export interface MadeWorktree {
  readonly base: string;
  /** What went wrong when it was last made, and did not stop it. */
  readonly warning: string | undefined;
  /** Why no agent can work in it, such as a set-up that failed. It is made anew when next wanted. */
  readonly failure?: string;
}

/** Afterwards the worktree is there. Gives the refusal if git cannot make it, which may pass. */
export function ensureWorktree(home: Home, order: WorktreeOrder): Promise<MadeWorktree | Refusal> {
  return withWorktreeLock(home, order.id, async () => {
    try {
      const made = await ensure(home, { ...order, env: withoutNestingMarkers(order.env) });
      // The folder that the session was started in need not be in the commit.
      await makeFolder(order.cwd);
      return made;
    } catch (error) {
      order.signal.throwIfAborted();
      const { branch } = order.worktree;
      return new Refusal(`Cannot make the worktree of ${branch}: ${messageOf(error)}`);
    }
  });
}

async function ensure(home: Home, order: WorktreeOrder): Promise<MadeWorktree> {
  const { id, name, env, signal, timeoutMs = SLOW_GIT_TIMEOUT_MS } = order;
  const { path, repository, branch } = order.worktree;
  const git = Git.slow(topOf(repository), env, signal);
  const earlier = await readRecord(home, id);
  let record: WorktreeRecord = earlier ?? {
    ...{ v: FORMAT_VERSION, name, worktree: order.worktree, state: "ready", try: order.try },
    isBlank: (await git.commitOf(`refs/heads/${branch}`)) === null,
  };
  const save = (change: Partial<WorktreeRecord>): Promise<void> => {
    record = { ...record, ...change };
    return writeRecord(home, id, record);
  };
  const isThere = await isPresent(path);
  if ((record.try ?? 1) < (order.try ?? 1)) {
    if (!record.isBlank) await setAside(git, record, isThere ? env : null);
    await save({ state: "making", try: order.try, isBlank: true, last: undefined });
  }
  // Without its record a folder may still hold work, so only one known to be half made is replaced.
  if (isThere && record.state !== "making") {
    if (earlier?.state !== "ready") await save({ state: "ready", isBlank: false });
    return { base: record.worktree.base, warning: record.warning };
  }

  const start = record.isBlank ? await order.start?.(git) : undefined;
  const worktree = { ...record.worktree, base: start?.base ?? record.worktree.base };
  await withRepositoryLock(home, worktree, async () => {
    const isNew = earlier === null && record.isBlank;
    if (record.state === "making") await discard(git, path);
    else if (!isNew) await forget(git, path);
    await save({ state: "making", worktree, port: record.port ?? (await leasePorts(home, id)) });
    await add(git, record).catch(async (error: unknown) => {
      // Left as `making`, a folder that someone then puts back would be taken for debris.
      await discard(git, path);
      await save({ state: "removed" });
      throw error;
    });
  });

  // The slow steps are outside the repository's lock, so that they hold up no other session.
  const own = Git.slow(path, env, signal);
  await own.text("reset", "--hard", "--quiet", "--no-recurse-submodules");
  const conflict = await mergeAll(own, start?.merges ?? []);
  if (conflict !== null) return { base: worktree.base, warning: undefined, failure: conflict };
  const base = start?.merges.length ? await own.text("rev-parse", "HEAD") : worktree.base;
  const options = { env: withPorts(env, record.port), timeoutMs, signal };
  const { warning, failure, hasRun } = await furnish(worktree, order.setup, options);
  signal.throwIfAborted();
  if (failure !== undefined) return { base, warning, failure };
  if (hasRun) await noteByProducts(path, env);
  await save({ state: "ready", worktree: { ...worktree, base }, isBlank: false, warning });
  return { base, warning };
}

async function add(git: Git, { worktree, last, isBlank }: WorktreeRecord): Promise<void> {
  const { path, base } = worktree;
  const branch = last?.branch ?? worktree.branch;
  const add = (...words: string[]) =>
    git.text("worktree", "add", "--quiet", "--no-checkout", ...words);
  if (isBlank) await add("-B", branch, path, base);
  else if (last?.branch !== null && (await git.commitOf(`refs/heads/${branch}`)) !== null) {
    await add(path, branch);
  } else {
    // A branch that was squashed and deleted may have lost its commits since.
    const start = (last && (await git.commitOf(last.tip))) ?? base;
    await add(...(last?.branch === null ? ["--detach"] : ["-b", branch]), path, start);
  }
}

async function mergeAll(git: Git, merges: Start["merges"]): Promise<string | null> {
  for (const { name, commit } of merges) {
    const files = await mergeInto(git, commit, `Merge the work of ${name}`);
    if (files.length === 0) continue;
    return `The work of ${name} conflicts with the rest of what this task starts from, in:\n${files.join("\n")}\nMerge or land that work, then \`bestir send\` the task again.`;
  }
  return null;
}

/** Keeps all that a failed try made, on a branch of its own. `env` is null if its folder has gone. */
async function setAside(git: Git, record: WorktreeRecord, env: Environment | null): Promise<void> {
  const { path, branch, base } = record.worktree;
  const number = record.try ?? 1;
  const left =
    env && (await commitLeftovers(path, env, `What try ${number} left`, { asItIs: true }));
  const tips = [
    await git.commitOf(`refs/heads/${branch}`),
    left && "commit" in left ? left.commit : null,
  ];
  for (const [index, tip] of [
    ...new Set(tips.filter((one) => one !== null && one !== base)),
  ].entries()) {
    const suffix = index === 0 ? "" : "-head";
    await git.text("branch", "--force", `${branch}-try-${number}${suffix}`, tip as string);
  }
}

/** Drops git's note of a worktree whose folder has gone, unless it is locked. Its branch stays. */
export async function forget(repository: Git, path: string, ...flags: string[]): Promise<void> {
  const { code, output } = await repository.attempt("worktree", "remove", ...flags, path);
  if (code === 0) return;
  const known = await repository.lines("worktree", "list", "--porcelain");
  if (known.includes(`worktree ${path}`)) throw new Error(output);
}

/** Removes a worktree that holds nobody's work, even if git has it locked. */
export async function discard(repository: Git, path: string): Promise<void> {
  // Git is far quicker at it, but refuses a folder that is damaged or that it does not know.
  const removal = repository.attempt("worktree", "remove", "--force", "--force", path);
  if ((await removal.catch(() => null))?.code === 0) return;
  await rm(path, { recursive: true, force: true });
  await forget(repository, path, "--force", "--force");
}

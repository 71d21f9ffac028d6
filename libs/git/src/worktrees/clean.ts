import { realpath } from "node:fs/promises";
import { sep } from "node:path";
import { reasonsToKeep } from "@bestir/core";
import { type Home, isPresent } from "@bestir/machine";
import { messageOf } from "@bestir/protocol";
import { sortChanges } from "./by-products.ts";
import { endWhatWasStartedIn } from "./furnish.ts";
import { Git } from "./git.ts";
import { hasUnmerged, type Inspection, inspect, refsHolding } from "./inspect.ts";
import { discard, forget } from "./make.ts";
import { releasePorts } from "./ports.ts";
import {
  readRecord,
  recordedSessions,
  type WorktreeRecord,
  withRepositoryLock,
  withWorktreeLock,
  writeRecord,
} from "./records.ts";
import { hasSubmodules } from "./submodules.ts";
import { workingFolders } from "./working-folders.ts";

export interface CleanOptions {
  /** Says what it would do, and removes nothing. */
  readonly dryRun?: boolean;
  /** Lets files that git ignores go with their worktree. They may be a build, or someone's notes. */
  readonly ignored?: boolean;
}

/** Something that works in a folder, or will again. */
export interface Occupant {
  readonly who: string;
  readonly folder: string;
}

export interface Cleaned {
  readonly session: string;
  /** These three are null only if its record cannot be read. */
  readonly name: string | null;
  readonly path: string | null;
  readonly branch: string | null;
  /** In a dry run, whether it would be. */
  readonly removed: boolean;
  /** Why it was kept. */
  readonly reasons: readonly string[];
}

/** Goes through the worktrees that Bestir made on this host, and no others. Every branch stays. */
export async function cleanWorktrees(
  home: Home,
  env: NodeJS.ProcessEnv,
  {
    only,
    spared,
    ...options
  }: CleanOptions & { only?: string | undefined; spared?: number | null | undefined },
  occupants: () => Promise<Occupant[]>,
): Promise<Cleaned[]> {
  const sessions = (await recordedSessions(home)).filter((one) => one === (only ?? one));
  if (sessions.length === 0) return [];
  // In a dry run, the process that a real one would end first is no reason.
  const atFirst = (await withProcesses(await occupants())).filter(
    ({ who }) => who !== `process ${spared}`,
  );
  const results: Cleaned[] = [];
  for (const session of sessions) {
    let about: Pick<Cleaned, "name" | "path" | "branch"> = { name: null, path: null, branch: null };
    let reasons: string[];
    try {
      const record = await readRecord(home, session);
      if (record === null || record.state === "removed") continue;
      about = { name: record.name, path: record.worktree.path, branch: record.worktree.branch };
      ({ reasons } = await judge(env, record, atFirst, options));
      if (reasons.length === 0 && !options.dryRun) {
        reasons = await withWorktreeLock(home, session, async () => {
          // From here no launch can enter it, and a `send` that came sooner is seen now.
          const now = await withProcesses(await occupants());
          return removeIfClear(home, env, session, now, options);
        });
      }
    } catch (error) {
      reasons = [`unknown: ${messageOf(error)}`];
    }
    results.push({ session, ...about, removed: reasons.length === 0, reasons });
  }
  return results;
}

async function removeIfClear(
  home: Home,
  env: NodeJS.ProcessEnv,
  session: string,
  occupants: readonly Occupant[],
  options: CleanOptions,
): Promise<string[]> {
  const record = await readRecord(home, session);
  if (record === null || record.state === "removed") return [];
  const { reasons, head, hasByProducts } = await judge(env, record, occupants, options);
  if (reasons.length > 0) return reasons;
  const { worktree } = record;
  const git = Git.slow(worktree.repository, env);
  const last = head ?? record.last;
  await writeRecord(home, session, { ...record, last });
  await withRepositoryLock(home, worktree, async () => {
    // Without --force git has a last look of its own, but it refuses a submodule or a changed file.
    const force = hasByProducts || (await hasSubmodules(worktree.path)) ? ["--force"] : [];
    if (head !== null) await git.text("worktree", "remove", ...force, worktree.path);
    else if (record.state === "making") await discard(git, worktree.path);
    else if (await isPresent(worktree.repository)) await forget(git, worktree.path);
  });
  await writeRecord(home, session, { ...record, last, state: "removed", port: undefined });
  await releasePorts(home, record.port);
  return [];
}

interface Removal {
  env(): Promise<NodeJS.ProcessEnv>;
  /** True for a reviewer's, in which nothing is anybody's work. */
  readonly isThrowaway: boolean;
  /** Asked once no launch can enter it. */
  isStillSpent(): boolean;
}

/** Removes the worktree and the branch of work that has landed. Gives the reasons if it must stay. */
export async function removeSpentWorktree(
  home: Home,
  session: string,
  removal: Removal,
): Promise<string[]> {
  const isGone = (record: WorktreeRecord): boolean =>
    record.state === "removed" && record.isBlank === true;
  const known = await readRecord(home, session);
  if (known === null || isGone(known)) return [];
  return withWorktreeLock(home, session, async () => {
    const record = (await readRecord(home, session)) ?? known;
    if (!removal.isStillSpent()) return ["it is in use again"];
    const env = await removal.env();
    const { path, repository, branch } = record.worktree;
    const git = new Git(repository, env);
    await endWhatWasStartedIn(path);
    if (removal.isThrowaway) {
      await withRepositoryLock(home, record.worktree, () => discard(git, path));
      await releasePorts(home, record.port);
    } else {
      const reasons = await removeIfClear(home, env, session, await withProcesses([]), {
        ignored: true,
      });
      if (reasons.length > 0) return reasons;
    }
    const ref = `refs/heads/${branch}`;
    const tip = await git.commitOf(ref);
    if (tip !== null && !removal.isThrowaway) {
      const isHeldElsewhere = (await refsHolding(git, tip)).some((holder) => holder !== ref);
      if (!isHeldElsewhere) return [`${branch} has commits that have not landed`];
    }
    // Git refuses if someone has the branch checked out.
    if (tip !== null)
      await withRepositoryLock(home, record.worktree, () => git.text("branch", "-D", branch));
    await writeRecord(home, session, {
      ...record,
      state: "removed",
      isBlank: true,
      last: undefined,
      port: undefined,
    });
    return [];
  });
}

/** False for a session that has no worktree here, or whose worktree cannot be read. `clean` says which. */
export async function holdsUnmergedWork(
  home: Home,
  env: NodeJS.ProcessEnv,
  session: string,
): Promise<boolean> {
  const record = await readRecord(home, session).catch(() => null);
  if (record?.state !== "ready") return false;
  return hasUnmerged(env, record.worktree).catch(() => false);
}

/** `head` is null where there is nothing to lose: the folder has gone, or was never finished. */
async function judge(
  env: NodeJS.ProcessEnv,
  { worktree, state }: WorktreeRecord,
  occupants: readonly Occupant[],
  { ignored = false }: CleanOptions,
): Promise<{ reasons: string[]; head: Inspection["head"] | null; hasByProducts?: boolean }> {
  const { path } = worktree;
  const users = occupants
    .filter(({ folder }) => folder === path || folder.startsWith(path + sep))
    .map(({ who }) => who);
  if (state === "making" || !(await isPresent(path))) {
    return { reasons: reasonsToKeep({ ...NOTHING, users }, { ignored }), head: null };
  }
  const { head, ...facts } = await inspect(env, worktree);
  // By-products go or stay with the ignored files.
  const isChanged = facts.changed.length + facts.untracked.length > 0;
  const sorted = ignored && isChanged ? await sortChanges(path, env) : null;
  const byProducts = new Set(
    sorted?.own.length === 0 ? sorted.byProducts.map((one) => one.path) : [],
  );
  const hasByProducts = byProducts.size > 0;
  const changed = facts.changed.filter((name) => !byProducts.has(name));
  const untracked = hasByProducts ? [] : facts.untracked;
  const reasons = reasonsToKeep({ ...facts, changed, untracked, users }, { ignored });
  return { reasons, head, hasByProducts };
}

const NOTHING = {
  ...{ locked: false, operation: null, stashes: 0, unmerged: [], repositories: [] },
  ...{ changed: [], untracked: [], ignored: [], unwatched: [] },
};

async function withProcesses(occupants: readonly Occupant[]): Promise<Occupant[]> {
  const real = occupants.map(async ({ who, folder }) => ({
    who,
    folder: await realpath(folder).catch(() => folder),
  }));
  const processes = [...(await workingFolders())].map(([pid, folder]) => ({
    who: `process ${pid}`,
    folder,
  }));
  return [...(await Promise.all(real)), ...processes];
}

import { realpath, stat } from "node:fs/promises";
import { sep } from "node:path";
import { reasonsToKeep } from "@bestir/core";
import type { Home } from "@bestir/machine";
import { ifPresent } from "@bestir/machine";
import { messageOf } from "@bestir/protocol";
import { Git } from "./git.ts";
import { type Inspection, inspect } from "./inspect.ts";
import { discard, forget } from "./make.ts";
import {
  readRecord,
  recordedSessions,
  type WorktreeRecord,
  withRepositoryLock,
  withWorktreeLock,
  writeRecord,
} from "./records.ts";
import { workingFolders } from "./working-folders.ts";

const REMOVE_TIMEOUT_MS = 15 * 60_000;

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
  options: CleanOptions,
  occupants: () => Promise<Occupant[]>,
): Promise<Cleaned[]> {
  const sessions = await recordedSessions(home);
  if (sessions.length === 0) return [];
  const atFirst = await withProcesses(await occupants());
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
  const { reasons, head } = await judge(env, record, occupants, options);
  if (reasons.length > 0) return reasons;
  const { worktree } = record;
  const git = new Git(worktree.repository, env, { timeoutMs: REMOVE_TIMEOUT_MS });
  const last = head ?? record.last;
  await writeRecord(home, session, { ...record, last });
  await withRepositoryLock(home, worktree, async () => {
    // Without --force, so that git has a last look of its own.
    if (head !== null) await git.text("worktree", "remove", worktree.path);
    else if (record.state === "making") await discard(git, worktree.path);
    else if ((await ifPresent(stat(worktree.repository))) !== null)
      await forget(git, worktree.path);
  });
  await writeRecord(home, session, { ...record, last, state: "removed" });
  return [];
}

/** `head` is null where there is nothing to lose: the folder has gone, or was never finished. */
async function judge(
  env: NodeJS.ProcessEnv,
  { worktree, state }: WorktreeRecord,
  occupants: readonly Occupant[],
  { ignored = false }: CleanOptions,
): Promise<{ reasons: string[]; head: Inspection["head"] | null }> {
  const { path } = worktree;
  const users = occupants
    .filter(({ folder }) => folder === path || folder.startsWith(path + sep))
    .map(({ who }) => who);
  if (state === "making" || (await ifPresent(stat(path))) === null) {
    return { reasons: reasonsToKeep({ ...NOTHING, users }, { ignored }), head: null };
  }
  const { head, ...facts } = await inspect(env, worktree);
  return { reasons: reasonsToKeep({ ...facts, users }, { ignored }), head };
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

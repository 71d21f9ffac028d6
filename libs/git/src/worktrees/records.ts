import { join } from "node:path";
import { derivedId, type Home, listFolder, readJson, withLock, writeJson } from "@bestir/machine";
import { FORMAT_VERSION, Worktree } from "@bestir/protocol";
import { SerialQueues } from "@bestir/runtime";
import * as z from "zod";

/** What a host knows of a session's worktree. It outlives the session's entries on the bus. */
const WorktreeRecord = z.looseObject({
  v: z.literal(FORMAT_VERSION),
  name: z.string(),
  worktree: Worktree,
  /** No agent has been in one that is `making`, so all that a crash left of it may be thrown away. */
  state: z.enum(["making", "ready", "removed"]),
  /** True while its branch holds no work, so that it may begin anywhere. */
  isBlank: z.boolean().optional(),
  /** The try that it was made for. */
  try: z.number().optional(),
  /** The first of its ports. */
  port: z.number().optional(),
  /** What went wrong when it was last made. */
  warning: z.string().optional(),
  /** What was checked out when it was removed, to go on from if the session is reopened. */
  last: z.object({ branch: z.string().nullable(), tip: z.string() }).optional(),
});
export type WorktreeRecord = z.infer<typeof WorktreeRecord>;

const folderOf = (home: Home): string => join(home.root, "worktrees");

export function readRecord(home: Home, session: string): Promise<WorktreeRecord | null> {
  return readJson(join(folderOf(home), `${session}.json`), WorktreeRecord);
}

export function writeRecord(home: Home, session: string, record: WorktreeRecord): Promise<void> {
  return writeJson(join(folderOf(home), `${session}.json`), record);
}

export async function recordedSessions(home: Home): Promise<string[]> {
  const names = await listFolder(folderOf(home));
  return names.flatMap((name) => /^([a-z0-9-]+)\.json$/.exec(name)?.[1] ?? []);
}

/** Keeps a launch and a `clean` of the same worktree apart. */
export function withWorktreeLock<T>(
  home: Home,
  session: string,
  work: () => Promise<T>,
): Promise<T> {
  return withLock(home, `worktree-${session}`, work);
}

/** A lock is polled, and only for so long. Within one process, a turn comes at once and in order. */
const turns = new SerialQueues();

/** `git worktree` reads the files of all the others, and fails on one that is half made. */
export function withRepositoryLock<T>(
  home: Home,
  { repository }: Pick<Worktree, "repository">,
  work: () => Promise<T>,
): Promise<T> {
  return turns.run(repository, () => withLock(home, `repository-${derivedId(repository)}`, work));
}

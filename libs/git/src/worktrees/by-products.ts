// What a set-up or a check changed in a worktree and git does not ignore, such as a lock file or a
// coverage report. It is nobody's work until the author edits or stages it, so it must not land.
import { lstat } from "node:fs/promises";
import { join } from "node:path";
import { ifPresent, readJson, writeJson } from "@bestir/machine";
import { FORMAT_VERSION } from "@bestir/protocol";
import * as z from "zod";
import { Git, gitFolderOf } from "./git.ts";
import { type Change, readStatus, type Status } from "./status.ts";

/** It lies in the worktree's own git folder, and so goes with it. */
const NOTE = "bestir-by-products.json";
const ByProduct = z.object({
  path: z.string(),
  /** Differs once anybody has written to it. */
  stamp: z.string(),
  /** The `done` that was being checked, if its author had a process and so may have made the change. */
  during: z.string().optional(),
});
type ByProduct = z.infer<typeof ByProduct>;
const Note = z.object({ v: z.literal(FORMAT_VERSION), files: z.array(ByProduct) });

interface SortedStatus extends Status {
  /** The changes that are the author's, or may be. */
  readonly own: readonly Change[];
  readonly byProducts: readonly Change[];
}

/**
 * A worktree's changes, by whose they are. What changed beside a running author is taken for a
 * check's only if `isDecided` says so of that `done`.
 */
export async function sortChanges(
  path: string,
  env: NodeJS.ProcessEnv,
  isDecided: (report: string) => boolean = () => false,
): Promise<SortedStatus> {
  const status = await readStatus(Git.at(path, env), "--untracked-files=all");
  const noted = await readNote(path);
  const [own, byProducts]: [Change[], Change[]] = [[], []];
  for (const change of status.changes) {
    const file = noted.get(change.path);
    const isByProduct =
      file !== undefined &&
      (file.during === undefined || isDecided(file.during)) &&
      file.stamp === (await stampOf(path, env, change));
    (isByProduct ? byProducts : own).push(change);
  }
  return { ...status, own, byProducts };
}

/** Notes all that has changed, less `own`, as a set-up's or a check's. Gives what `during` applies to. */
export async function noteByProducts(
  path: string,
  env: NodeJS.ProcessEnv,
  { own = [], during }: { own?: readonly Change[]; during?: string | undefined } = {},
): Promise<string[]> {
  const { changes } = await readStatus(Git.at(path, env), "--untracked-files=all");
  const [noted, authors] = [await readNote(path), new Set(own.map((change) => change.path))];
  const files: ByProduct[] = [];
  for (const change of changes.filter((one) => !authors.has(one.path))) {
    const stamp = await stampOf(path, env, change);
    const earlier = noted.get(change.path);
    if (stamp === null) continue;
    files.push(earlier?.stamp === stamp ? earlier : { path: change.path, stamp, during });
  }
  if (files.length > 0 || noted.size > 0) {
    await writeJson(join(await gitFolderOf(path), NOTE), { v: FORMAT_VERSION, files });
  }
  return files.flatMap((file) => (during !== undefined && file.during === during ? file.path : []));
}

async function readNote(path: string): Promise<Map<string, ByProduct>> {
  const note = await readJson(join(await gitFolderOf(path), NOTE), Note);
  return new Map(note?.files.map((file) => [file.path, file]));
}

/** Null for a change that can only be somebody's work. */
async function stampOf(
  top: string,
  env: NodeJS.ProcessEnv,
  change: Change,
): Promise<string | null> {
  if (change.isStaged || change.submodule?.isEdited) return null;
  const path = join(top, change.path);
  // A folder's times say nothing of a commit made in it.
  if (change.submodule?.hasMoved) return Git.at(path, env).text("rev-parse", "HEAD");
  return String((await ifPresent(lstat(path)))?.ctimeMs ?? "absent");
}

// The files that a set-up made and git does not ignore, such as a link to shared dependencies.
// They are nobody's work, so they must neither land nor keep a worktree from being removed.
import { lstat } from "node:fs/promises";
import { join } from "node:path";
import { ifPresent, readJson, writeJson } from "@bestir/machine";
import { FORMAT_VERSION } from "@bestir/protocol";
import * as z from "zod";
import { Git } from "./git.ts";

/** It lies in the worktree's own git folder, and so goes with it. */
const NOTE = "bestir-setup-files.json";
const Note = z.object({
  v: z.literal(FORMAT_VERSION),
  changedAt: z.record(z.string(), z.number()),
});

/** For a worktree that has just been set up. */
export async function noteSetupFiles(path: string, env: NodeJS.ProcessEnv): Promise<void> {
  const git = Git.at(path, env);
  const times = [];
  for (const name of await untracked(git)) times.push([name, await changeTime(path, name)]);
  if (times.length === 0) return;
  await writeJson(await notePath(git), { v: FORMAT_VERSION, changedAt: Object.fromEntries(times) });
}

/** The untracked files, less those that are as the set-up left them. A repository ends in a slash. */
export async function newFilesIn(path: string, env: NodeJS.ProcessEnv): Promise<string[]> {
  const git = Git.at(path, env);
  const [names, note] = await Promise.all([
    untracked(git),
    notePath(git).then((file) => readJson(file, Note)),
  ]);
  const own: string[] = [];
  for (const name of names) {
    const noted = note?.changedAt[name];
    if (noted === undefined || noted !== (await changeTime(path, name))) own.push(name);
  }
  return own;
}

function untracked(git: Git): Promise<string[]> {
  return git.lines("ls-files", "-z", "--others", "--exclude-standard");
}

async function changeTime(path: string, name: string): Promise<number> {
  return (await ifPresent(lstat(join(path, name))))?.ctimeMs ?? 0;
}

async function notePath(git: Git): Promise<string> {
  return join(await git.text("rev-parse", "--absolute-git-dir"), NOTE);
}

// What a careful person's script does with the same backlog. It stores nothing, survives no crash,
// and never waits for anything but a dependency, a free place or its turn.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { PARALLEL } from "./backlog.mjs";

/** Gives a function that runs work in the order asked, at most `size` at once. */
function places(size) {
  const waiting = [];
  let free = size;
  return async (work) => {
    if (free > 0) free--;
    else await new Promise((resolve) => waiting.push(resolve));
    try {
      return await work();
    } finally {
      if (waiting.length > 0) waiting.shift()();
      else free++;
    }
  };
}

export async function runScript(repository, env, { tasks, check }) {
  const run = (cwd, file, ...args) => promisify(execFile)(file, args, { cwd, env });
  const git = (cwd, ...args) => run(cwd, "git", ...args);
  const sh = (cwd, command) => run(cwd, "/bin/sh", "-c", command);
  const [inPlace, inQueue, alone] = [places(PARALLEL), places(1), places(1)];
  // These read the files of all worktrees, and fail on one that is half made.
  const shared = (...args) => alone(() => git(repository, ...args));
  const candidate = `${repository}-candidate`;
  const landed = new Map();
  const cleanUps = [];

  const land = async ({ name, after, command }) => {
    await Promise.all(after.map((earlier) => landed.get(earlier)));
    const worktree = `${repository}-${name}`;
    await inPlace(async () => {
      await shared("worktree", "add", "--quiet", "-b", name, worktree, "main");
      await sh(worktree, command);
    });
    await git(worktree, "add", "--all");
    await git(worktree, "commit", "--quiet", "--message", name);
    await sh(worktree, check);
    await inQueue(async () => {
      await shared("worktree", "add", "--quiet", "--detach", candidate, "main");
      await git(candidate, "cherry-pick", name);
      await sh(candidate, check);
      const commit = (await git(candidate, "rev-parse", "HEAD")).stdout.trim();
      await git(repository, "merge", "--quiet", "--ff-only", commit);
      await shared("worktree", "remove", candidate);
    });
    cleanUps.push(shared("worktree", "remove", worktree), shared("branch", "-D", name));
  };
  for (const task of tasks) landed.set(task.name, land(task));
  await Promise.all(landed.values());
  await Promise.all(cleanUps);
}

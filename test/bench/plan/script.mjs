// What a careful person's script does with the same backlog. It stores nothing, survives no crash,
// and never waits for anything but a dependency, a free place or its turn.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { PARALLEL } from "./backlog.mjs";

const STATUS = ["status", "--porcelain=v2", "--branch"];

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

function toolsFor(repository, env) {
  const run = async (cwd, file, ...args) =>
    (await promisify(execFile)(file, args, { cwd, env })).stdout.trim();
  const git = (cwd, ...args) => run(cwd, "git", "-c", "maintenance.auto=false", ...args);
  const alone = places(1);
  return {
    git,
    sh: (cwd, command) => run(cwd, "/bin/sh", "-c", command),
    // These read the files of all worktrees, and fail on one that is half made.
    shared: (...args) => alone(() => git(repository, ...args)),
  };
}

/** The git commands that Bestir runs, with its looks for hooks, by-products and work to be kept. */
export function sameCommands(repository, env) {
  const { git, sh, shared } = toolsFor(repository, env);
  const tipOf = (branch) => git(repository, "rev-parse", "--verify", branch);
  const findHook = () => git(repository, "rev-parse", "--git-path", "hooks/post-checkout");
  const holders = (commit) => git(repository, "for-each-ref", `--contains=${commit}`);
  const checkOut = async (path, ...how) => {
    const commit = await tipOf("main");
    await shared("worktree", "add", "--quiet", "--no-checkout", ...how, path, commit);
    await git(path, "reset", "--hard", "--quiet");
  };
  return {
    sh,
    async start(name, worktree) {
      await tipOf(name).catch(() => {});
      await checkOut(worktree, "-b", name);
      await findHook();
    },
    async submit(name, worktree, check) {
      await git(worktree, ...STATUS);
      await git(worktree, "add", "--all");
      await git(worktree, "commit", "--quiet", "--message", name);
      await git(worktree, "rev-parse", "HEAD");
      await sh(worktree, check);
      await git(worktree, ...STATUS);
    },
    async land(name, candidate, check) {
      await checkOut(candidate, "--detach");
      await git(candidate, "log", `HEAD..${name}`);
      await git(candidate, "merge", "--quiet", "--squash", name);
      await git(candidate, "commit", "--quiet", "--message", name);
      const commit = await git(candidate, "rev-parse", "HEAD");
      await findHook();
      await sh(candidate, check);
      await shared("worktree", "list", "--porcelain");
      await git(repository, "merge", "--quiet", "--ff-only", commit);
      return tipOf("main");
    },
    async cleanUp(name, worktree, candidate, commit) {
      await shared("worktree", "remove", "--force", candidate);
      await git(worktree, ...STATUS);
      await git(worktree, "reset", "--quiet", "--keep", commit);
      await git(worktree, ...STATUS, "--ignored");
      await git(worktree, "ls-files", "-v");
      await git(worktree, "stash", "list");
      await git(worktree, "log", "--walk-reflogs", "HEAD");
      await holders(commit);
      await shared("worktree", "remove", worktree);
      await holders(await tipOf(name));
      await shared("branch", "-D", name);
    },
  };
}

/** The fewest that land the work, if nothing unexpected is ever in the way. */
export function fewestCommands(repository, env) {
  const { git, sh, shared } = toolsFor(repository, env);
  return {
    sh,
    start: (name, worktree) => shared("worktree", "add", "--quiet", "-b", name, worktree, "main"),
    async submit(name, worktree, check) {
      await git(worktree, "add", "--all");
      await git(worktree, "commit", "--quiet", "--message", name);
      await sh(worktree, check);
    },
    async land(name, candidate, check) {
      await shared("worktree", "add", "--quiet", "--detach", candidate, "main");
      await git(candidate, "cherry-pick", name);
      await sh(candidate, check);
      const commit = await git(candidate, "rev-parse", "HEAD");
      await git(repository, "merge", "--quiet", "--ff-only", commit);
    },
    async cleanUp(name, worktree, candidate) {
      await shared("worktree", "remove", candidate);
      await shared("worktree", "remove", worktree);
      await shared("branch", "-D", name);
    },
  };
}

/** `steps` is what one of the two functions above gives. */
export async function runScript(repository, steps, { tasks, check }) {
  const [inPlace, inQueue] = [places(PARALLEL), places(1)];
  const landed = new Map();
  const cleanUps = [];
  const land = async ({ name, after, command }) => {
    await Promise.all(after.map((earlier) => landed.get(earlier)));
    const [worktree, candidate] = [`${repository}-${name}`, `${repository}-${name}-candidate`];
    await inPlace(async () => {
      await steps.start(name, worktree);
      await steps.sh(worktree, command);
    });
    await steps.submit(name, worktree, check);
    const commit = await inQueue(() => steps.land(name, candidate, check));
    cleanUps.push(steps.cleanUp(name, worktree, candidate, commit));
  };
  for (const task of tasks) landed.set(task.name, land(task));
  await Promise.all(landed.values());
  await Promise.all(cleanUps);
}

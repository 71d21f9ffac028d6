import { realpath, rm } from "node:fs/promises";
import { join } from "node:path";
import type { Environment, Home } from "@bestir/machine";
import { endWhatWasStartedIn } from "../worktrees/furnish.ts";
import { Git, SLOW_GIT_TIMEOUT_MS } from "../worktrees/git.ts";
import { discard } from "../worktrees/make.ts";
import { leasePorts, releasePorts, withPorts } from "../worktrees/ports.ts";
import { withRepositoryLock } from "../worktrees/records.ts";

interface Scratch {
  readonly repository: string;
  /** The same for each landing of a queue, so that what a crash left is found by the next. */
  readonly name: string;
  readonly commit: string;
}

/** Lends `work` a new checkout of a commit, with ports of its own, and throws it away afterwards. */
export async function withScratchCheckout<T>(
  home: Home,
  env: Environment,
  { repository, name, commit }: Scratch,
  work: (path: string, env: Environment) => Promise<T>,
): Promise<T> {
  const owner = `landing-${name}`;
  const path = join(await realpath(home.root), "landing", name);
  const git = new Git(repository, env, { timeoutMs: SLOW_GIT_TIMEOUT_MS });
  const port = await leasePorts(home, owner);
  try {
    await withRepositoryLock(home, { repository }, async () => {
      await rm(path, { recursive: true, force: true });
      // Twice forced, git replaces its note of a checkout that a crash left, even a locked one.
      const flags = ["--quiet", "--force", "--force", "--no-checkout", "--detach"];
      await git.text("worktree", "add", ...flags, path, commit);
    });
    await new Git(path, env, { timeoutMs: SLOW_GIT_TIMEOUT_MS }).text(
      "reset",
      "--hard",
      "--quiet",
      "--no-recurse-submodules",
    );
    return await work(path, withPorts(env, port));
  } finally {
    await endWhatWasStartedIn(path);
    await withRepositoryLock(home, { repository }, () => discard(git, path));
    await releasePorts(home, port);
  }
}

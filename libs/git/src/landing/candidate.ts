// The commit that a landing would make the target, built in a checkout that is nobody else's.

import { realpath, rm } from "node:fs/promises";
import { join } from "node:path";
import type { Environment, Home } from "@bestir/machine";
import { endWhatWasStartedIn } from "../worktrees/furnish.ts";
import { Git } from "../worktrees/git.ts";
import { discard } from "../worktrees/make.ts";
import { leasePorts, releasePorts, withPorts } from "../worktrees/ports.ts";
import { withRepositoryLock } from "../worktrees/records.ts";
import { asCommitter, merge } from "./commit.ts";

const MESSAGE_LENGTH_MAX = 20_000;

interface Commit {
  readonly id: string;
  readonly parents: string[];
  readonly author: string;
  readonly message: string;
}

/**
 * Makes the author's work one commit on top of `onto`, so that every commit of the target has been
 * checked, a first try that failed included. `git` is a clean checkout of `onto`, and ends at the result.
 */
export async function buildCandidate(
  git: Git,
  onto: string,
  work: string,
): Promise<{ commit: string } | { conflicts: string[] }> {
  const commits = await commitsSince(git, onto, work);
  const last = commits.find(({ id }) => id === work);
  if (last === undefined) return { commit: onto };
  if (last.parents.join() === onto) {
    const { code, output } = await asCommitter(git, "checkout", "--quiet", "--detach", work);
    if (code !== 0) throw new Error(output);
    return { commit: work };
  }
  const conflicts = await merge(git, work, "--squash");
  if (conflicts.length > 0) return { conflicts };

  const [first = last, ...rest] = commits.filter(({ parents }) => parents.length < 2);
  const message = [...new Set([first, ...rest].map((commit) => commit.message))].join("\n\n");
  const { code, output } = await asCommitter(
    git,
    ...["commit", "--quiet", "--cleanup=whitespace", "--allow-empty-message"],
    ...[`--author=${first.author}`, "--message", message.slice(0, MESSAGE_LENGTH_MAX)],
  );
  if (code === 0) return { commit: await git.text("rev-parse", "HEAD") };
  // All of it is there already, as when someone has merged it by hand.
  if ((await git.attempt("diff", "--cached", "--quiet")).code === 0) return { commit: onto };
  throw new Error(output);
}

/** The commits of `work` that `onto` lacks, oldest first. */
export async function commitsSince(git: Git, onto: string, work: string): Promise<Commit[]> {
  const log = ["log", "--no-show-signature", "--reverse", "-z", "--format=%H %P%n%an <%ae>%n%B"];
  return (await git.lines(...log, `${onto}..${work}`, "--")).map((record) => {
    const [ids = "", author = "", ...message] = record.split("\n");
    const [id = "", ...parents] = ids.trim().split(" ");
    return { id, parents, author, message: message.join("\n").trim() };
  });
}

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
  const git = Git.slow(repository, env);
  const port = await leasePorts(home, owner);
  try {
    await withRepositoryLock(home, { repository }, async () => {
      await rm(path, { recursive: true, force: true });
      // Twice forced, git replaces its note of a checkout that a crash left, even a locked one.
      const flags = ["--quiet", "--force", "--force", "--no-checkout", "--detach"];
      await git.text("worktree", "add", ...flags, path, commit);
    });
    await Git.slow(path, env).text("reset", "--hard", "--quiet", "--no-recurse-submodules");
    return await work(path, withPorts(env, port));
  } finally {
    await endWhatWasStartedIn(path);
    await withRepositoryLock(home, { repository }, () => discard(git, path));
    await releasePorts(home, port);
  }
}

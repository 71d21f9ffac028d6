// The branch that work lands on: finding it, reading it, and moving it.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { targetName } from "@bestir/core";
import { ifPresent } from "@bestir/machine";
import { messageOf, Refusal, type Target } from "@bestir/protocol";
import { Git, gitFolderOf, topOf } from "../worktrees/git.ts";

/** What `--land` names: a local branch or, failing that, a remote's. */
export async function findTarget(git: Git, name: string): Promise<Target> {
  const local = await git.commitOf(`refs/heads/${name}`).catch((error: unknown) => {
    throw new Refusal(
      `Landing needs a git repository, and git says "${messageOf(error)}". Choose another --cwd.`,
    );
  });
  if (local !== null) return { remote: null, branch: name };
  const remote = (await git.lines("remote")).find((one) => name.startsWith(`${one}/`));
  if (remote !== undefined && (await git.commitOf(`refs/remotes/${name}`)) !== null) {
    return { remote, branch: name.slice(remote.length + 1) };
  }
  const remedy = remote === undefined ? "Create it" : `Run \`git fetch ${remote}\``;
  throw new Refusal(
    `The repository has no branch ${JSON.stringify(name)} to land on. ${remedy}, or name another.`,
  );
}

export function refOf({ remote, branch }: Target): string {
  return remote === null ? `refs/heads/${branch}` : `refs/remotes/${remote}/${branch}`;
}

/** Where the target is now. A remote one is fetched. */
export async function readTarget(git: Git, target: Target): Promise<string> {
  const { remote, branch } = target;
  if (remote !== null) {
    const refspec = `+refs/heads/${branch}:${refOf(target)}`;
    await git.text("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", remote, refspec);
  }
  const commit = await git.commitOf(refOf(target));
  if (commit === null) throw new Error(`The branch ${targetName(target)} has gone.`);
  return commit;
}

/**
 * Moves the target if it is still at `from`. Gives git's objection, or null. Either way only git
 * knows what happened, as a hook can fail after the move, so the caller reads the target again.
 * It takes no signal: a git that is killed in the user's checkout would leave it half updated.
 */
export async function moveTarget(
  env: NodeJS.ProcessEnv,
  repository: string,
  target: Target,
  from: string,
  to: string,
): Promise<string | null> {
  const git = Git.slow(topOf(repository), env);
  const ref = `refs/heads/${target.branch}`;
  if (target.remote !== null) {
    // A push that is not forced is refused unless it only adds to what the remote has.
    const { code, output } = await git.attempt(
      "push",
      "--quiet",
      "--no-follow-tags",
      target.remote,
      `${to}:${ref}`,
    );
    return code === 0 ? null : `${target.remote} did not take the push.\n${output}`;
  }
  const checkouts = await checkoutsOf(git);
  for (const { path, branch } of checkouts) {
    if (branch === null && (await isRebasing(path, ref))) {
      return `${target.branch} is being rebased in ${path}. Finish that, and the landing goes on.`;
    }
  }
  const holder = checkouts.find(({ branch }) => branch === ref);
  if (holder === undefined) {
    const { code, output } = await git.attempt("update-ref", "-m", "bestir: land", ref, to, from);
    return code === 0 ? null : output;
  }
  if ((await gitFolderOf(holder.path).catch(() => null)) === null) {
    return `${target.branch} is checked out in ${holder.path}, which cannot be read. If it has gone, run \`git worktree prune\`.`;
  }
  if (holder.head !== from) return `${target.branch} has just changed.`;
  const checkout = Git.slow(holder.path, env);
  const { code, output } = await checkout.attempt(
    ...["merge", "--ff-only", "--quiet", "--no-autostash", "--no-overwrite-ignore"],
    ...["--no-verify-signatures", "--no-squash", to],
  );
  return code === 0
    ? null
    : `Your checkout ${holder.path} is in the way. Commit or move what git names, and the landing goes on.\n${output}`;
}

interface Checkout {
  readonly path: string;
  /** Null for a detached HEAD or a bare repository. */
  readonly branch: string | null;
  readonly head: string | null;
}

async function checkoutsOf(git: Git): Promise<Checkout[]> {
  const blocks = (await git.text("worktree", "list", "--porcelain")).split("\n\n");
  return blocks.flatMap((block) => {
    const field = (name: string) => new RegExp(`^${name} (.*)$`, "m").exec(block)?.[1] ?? null;
    const path = field("worktree");
    return path === null ? [] : { path, branch: field("branch"), head: field("HEAD") };
  });
}

/** A rebase detaches HEAD, and would fail at its end if its branch had moved meanwhile. */
async function isRebasing(path: string, ref: string): Promise<boolean> {
  const folder = await gitFolderOf(path).catch(() => null);
  for (const kind of folder === null ? [] : ["rebase-merge", "rebase-apply"]) {
    const name = await ifPresent(readFile(join(folder as string, kind, "head-name"), "utf8"));
    if (name?.trim() === ref) return true;
  }
  return false;
}

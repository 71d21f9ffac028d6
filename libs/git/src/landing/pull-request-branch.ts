// The git side of a pull request: which branch it goes into, and pushing the one that it comes from.
import { Refusal, type Target } from "@bestir/protocol";
import { gitHubRemotes, isLoggedIn, type Remotes } from "../github/remotes.ts";
import { Git } from "../worktrees/git.ts";
import { readTarget, refOf } from "./target.ts";

const USUAL_BRANCHES = ["main", "master"];

/** Refuses a folder whose work could not go to GitHub. */
export async function requireGitHub(
  cwd: string,
  env: NodeJS.ProcessEnv,
  flag: string,
): Promise<Remotes> {
  const isRepository = (await new Git(cwd, env).attempt("rev-parse", "--git-dir")).code === 0;
  const remotes = isRepository ? await gitHubRemotes(cwd, env) : null;
  if (remotes === null) {
    throw new Refusal(
      `${flag} needs a repository with a remote on GitHub, and ${cwd} has none. Add one, or for an enterprise server run \`gh auth login\`.`,
    );
  }
  const login = await isLoggedIn(remotes.repository.host, env);
  if (login === true) return remotes;
  const lack =
    login === null ? "is not installed on this host. Install it, and run" : "is not logged in. Run";
  throw new Refusal(`${flag} needs the GitHub CLI, \`gh\`, which ${lack} \`gh auth login\`.`);
}

/** The branch on GitHub that `name` stands for, with or without its remote. By default, the main one. */
export async function findPullRequestTarget(
  cwd: string,
  env: NodeJS.ProcessEnv,
  name: string | undefined,
): Promise<Target> {
  const { main, all } = await requireGitHub(cwd, env, "--pr");
  const git = new Git(cwd, env);
  const prefix = `refs/remotes/${main}/`;
  const remote = [...all.keys()].find((one) => name?.startsWith(`${one}/`));
  const head =
    name === undefined && (await git.textOrNull("symbolic-ref", "--quiet", `${prefix}HEAD`));
  const branches =
    name === undefined ? [...(head ? [head.slice(prefix.length)] : []), ...USUAL_BRANCHES] : [name];
  const targets = [
    ...(name !== undefined && remote !== undefined
      ? [{ remote, branch: name.slice(remote.length + 1) }]
      : []),
    ...branches.map((branch) => ({ remote: main, branch })),
  ];
  for (const target of targets) if ((await git.commitOf(refOf(target))) !== null) return target;
  const what = name === undefined ? "main branch" : `branch ${JSON.stringify(name)}`;
  throw new Refusal(
    `The remote ${remote ?? main} has no ${what} for a pull request to go into. Run \`git fetch ${remote ?? main}\`, or name another with --land.`,
  );
}

/** Where a remote's branch is now, fetched. Null if it has none. */
export async function readBranch(
  git: Git,
  branch: { remote: string; branch: string },
): Promise<string | null> {
  const listed = await git.text(
    "ls-remote",
    "--heads",
    "--",
    branch.remote,
    `refs/heads/${branch.branch}`,
  );
  return listed === "" ? null : readTarget(git, branch);
}

/** Makes sure of a commit that may be on no branch, as after a merge. */
export async function fetchCommit(git: Git, remote: string, commit: string): Promise<void> {
  if ((await git.commitOf(commit)) !== null) return;
  await git.text("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--", remote, commit);
}

/** Whether `tip` has a change by another committer than that of `work`, which neither `work` nor `base` has. */
export async function dropsOthersWork(
  git: Git,
  { work, tip, base }: { work: string; tip: string; base: string },
): Promise<boolean> {
  const committers = (...args: string[]): Promise<string[]> =>
    git.lines("log", "--no-show-signature", "--format=%ce", ...args, "--");
  const [own] = await committers("-1", work);
  const flags = ["--no-merges", "--cherry-pick", "--right-only"];
  const dropped = await committers(...flags, `${work}...${tip}`, `^${base}`);
  return dropped.some((committer) => committer !== own);
}

/** Gives git's objection, or null. The branch is forced only if it is still at the commit that `replaces` names. */
export async function pushBranch(
  git: Git,
  { remote, branch }: { remote: string; branch: string },
  commit: string,
  replaces: string | null,
): Promise<string | null> {
  const ref = `refs/heads/${branch}`;
  const lease = replaces === null ? [] : [`--force-with-lease=${ref}:${replaces}`];
  const flags = ["--quiet", "--no-follow-tags", ...lease];
  const { code, output } = await git.attempt("push", ...flags, "--", remote, `${commit}:${ref}`);
  return code === 0 ? null : output;
}

import { realpath } from "node:fs/promises";
import { basename, dirname, resolve } from "node:path";
import { runGit } from "@bestir/git";
import { failureOf } from "@bestir/machine";
import { GitInfo, LABEL_LENGTH_MAX } from "@bestir/protocol";

const GIT_TIMEOUT_MS = 10_000;

/** As in a `git` event: null alone is "no working tree here", and null with an error is unknown. */
export type GitReading = { git: GitInfo | null; error?: string };

export type GitLook = {
  reading: GitReading;
  /** The folders that hold this tree's HEAD and its repository's config. */
  folders?: { own: string; common: string };
};

type Git = (...args: string[]) => Promise<string | null>;

const NO_WORKING_TREE =
  /^fatal: (not a git repository \(or any|this operation must be run in a work)/m;

/** Never rejects. */
export async function readGit(folder: string, env: NodeJS.ProcessEnv): Promise<GitLook> {
  try {
    const real = await realpath(folder);
    return await describe(real, gitIn(real, env));
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const reason = message.slice(0, LABEL_LENGTH_MAX);
    const isGone = code === "ENOENT" || code === "ENOTDIR";
    return { reading: isGone ? { git: null } : { git: null, error: reason } };
  }
}

/** The function gives null where git's answer is "there is none", and throws when it has none. */
function gitIn(folder: string, env: NodeJS.ProcessEnv): Git {
  return async (...args) => {
    const result = await runGit(["-C", folder, ...args], { env, timeoutMs: GIT_TIMEOUT_MS });
    if (result.kind === "exited") {
      if (result.code === 0) return result.stdout.replace(/\n$/, "");
      const saidNo = args.includes("--quiet") && result.code === 1 && result.stderr === "";
      if (saidNo || NO_WORKING_TREE.test(result.stderr)) return null;
    }
    throw new Error(failureOf(result));
  };
}

async function describe(folder: string, git: Git): Promise<GitLook> {
  const [repoRoot, own, common] = (await locate(git)).map((path) => path && resolve(folder, path));
  if (!repoRoot || !own || !common) return { reading: { git: null } };
  // Unlike rev-parse, symbolic-ref names a branch that has no commit yet.
  const head = await git("symbolic-ref", "--quiet", "HEAD");
  const remotes = await git("remote", "--verbose");
  const isWorktree = own !== common;
  const mainTree = basename(common) === ".git" ? dirname(common) : common;
  const mainRepoRoot = isWorktree ? mainTree : repoRoot;
  const info = GitInfo.safeParse({
    repoRoot,
    mainRepoRoot,
    repoName: basename(mainRepoRoot).replace(/(?<=.)\.git$/, ""),
    isWorktree,
    branch: head?.replace(/^refs\/heads\//, "") ?? null,
    remoteUrl: chosenRemote(remotes ?? ""),
  });
  const reading = info.success ? { git: info.data } : { git: null, error: "a name is too long" };
  return { reading, folders: { own, common } };
}

async function locate(git: Git): Promise<(string | null)[]> {
  const questions = ["--show-toplevel", "--absolute-git-dir", "--git-common-dir"];
  const lines = (await git("rev-parse", ...questions))?.split("\n") ?? [];
  if (lines.length <= questions.length) return lines;
  // A folder's name holds a line break, so the answers can only be told apart one at a time.
  return Promise.all(questions.map((question) => git("rev-parse", question)));
}

function chosenRemote(listing: string): string | null {
  const remotes = [...listing.matchAll(/^(?<name>[^\t\n]+)\t(?<url>.+) \(fetch\)/gm)];
  const url = (remotes.find(({ groups }) => groups?.name === "origin") ?? remotes[0])?.groups?.url;
  return url === undefined ? null : withoutCredentials(url);
}

const WITH_SCHEME = /^(?<scheme>(?:\w+::)?[a-z][\w+.-]*:\/\/)(?:(?<user>.*)@)?(?<rest>[^?#]*)/is;
const SCP_LIKE = /^(?:(?<user>[^/]*)@)?(?<rest>[^/:]+:.*)$/s;

/** Over ssh the user's name is part of the address. Elsewhere it is often a token. */
export function withoutCredentials(url: string): string {
  const { scheme = "", user, rest } = (WITH_SCHEME.exec(url) ?? SCP_LIKE.exec(url))?.groups ?? {};
  if (rest === undefined) return url;
  const overSsh = scheme === "" || scheme.includes("ssh");
  const name = overSsh && user ? `${user.replace(/:.*/s, "")}@` : "";
  return `${scheme}${name}${rest}`;
}

const PUSHES_MAX = 20;
const PUSHES_TIMEOUT_MS = 2_000;

/** From git's own log of the remote branch. None if it was never pushed from here, or keeps no log. */
export async function earlierPushes(cwd: string, branch: string): Promise<string[]> {
  /** Null if git knows no such ref. */
  const git = async (...args: string[]): Promise<string | null> => {
    const result = await runGit(args, { cwd, env: process.env, timeoutMs: PUSHES_TIMEOUT_MS });
    if (result.kind !== "exited") throw new Error(`git could not be read (${failureOf(result)})`);
    return result.code === 0 ? result.stdout.trim() : null;
  };
  const fullName = (name: string): Promise<string | null> =>
    git("rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", name);

  const ref = (await fullName(`${branch}@{push}`)) ?? (await fullName(`origin/${branch}`));
  const log =
    ref && (await git("log", "--walk-reflogs", `-${PUSHES_MAX}`, "--format=%H", ref, "--"));
  const [latest, ...earlier] = log?.split("\n") ?? [];
  return earlier.filter((commit) => commit !== latest);
}

// What Bestir does in an author's own worktree: commit what it left, and bring the target in.
import { createHash } from "node:crypto";
import { readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { ifPresent } from "@bestir/machine";
import { Git } from "../worktrees/git.ts";
import { newFilesIn } from "../worktrees/setup-files.ts";

const MARKER = /^(<{7}|>{7})( |$)/m;
/** In `git status --porcelain=v2`, a submodule whose tracked files have changed. */
const EDITED_SUBMODULE = /^1 .. S.M.(?: \S+){5} (.*)$/gm;
/** Few enough paths for one command line. */
const PATHS_AT_ONCE = 200;
/** For a user who has never told git their name. */
const IDENTITY = ["-c", "user.name=Bestir", "-c", "user.email=bestir@localhost"];
/** These leave HEAD at a commit that is not the author's whole work. */
const UNFINISHED = { "rebase-merge": "rebase", "rebase-apply": "rebase", BISECT_LOG: "bisect" };

/** The words before a git command that commits. The user's hooks are for their own commits. */
export async function asCommitter(git: Git): Promise<string[]> {
  const { code } = await git.attempt("var", "GIT_COMMITTER_IDENT");
  return [...(code === 0 ? [] : IDENTITY), "-c", "core.hooksPath=/dev/null"];
}

export function conflictedFiles(git: Git): Promise<string[]> {
  return git.lines("diff", "--name-only", "-z", "--diff-filter=U");
}

/** Commits all that is changed or new, which also ends a merge. Gives the commit, or what to mend first. */
export async function commitLeftovers(
  path: string,
  env: NodeJS.ProcessEnv,
  message: string,
  { asItIs = false }: { asItIs?: boolean } = {},
): Promise<{ commit: string } | { obstacle: string }> {
  const git = Git.at(path, env);
  const [folder = "", head = ""] = await git.lines("rev-parse", "--absolute-git-dir", "HEAD");
  const has = async (name: string): Promise<boolean> =>
    (await ifPresent(stat(join(folder, name)))) !== null;
  for (const [name, operation] of Object.entries(UNFINISHED)) {
    if (!asItIs && (await has(name)))
      return { obstacle: `A ${operation} is under way. Finish or abort it.` };
  }
  const isMerging = await has("MERGE_HEAD");
  const changes = await git.text("status", "--porcelain=v2", "--untracked-files=normal");
  if (changes === "" && !isMerging) return { commit: head };

  const added = /^\? /m.test(changes) ? await newFilesIn(path, env) : [];
  const inner = [
    ...[...changes.matchAll(EDITED_SUBMODULE)].map(([, name]) => name),
    ...added.filter((name) => name.endsWith("/")),
  ];
  if (!asItIs && inner.length > 0) {
    return {
      obstacle: `No commit can hold what is inside these, as each is a repository of its own:\n${inner.join("\n")}\nCommit and push it there, or take it away.`,
    };
  }
  if (!isMerging && added.length === 0 && !/^[^?]/m.test(changes)) return { commit: head };

  const marked: string[] = [];
  // `git add` takes a file for resolved whatever it holds, but the merge's message still names it.
  const note = isMerging ? await readFile(join(folder, "MERGE_MSG"), "utf8").catch(() => "") : "";
  const noted = [...note.matchAll(/^\S\t(.+)$/gm)].map(([, file]) => file as string);
  for (const file of new Set([...(await conflictedFiles(git)), ...noted])) {
    const text = await readFile(join(path, file), "utf8").catch(() => "");
    if (MARKER.test(text)) marked.push(file);
  }
  if (!asItIs && marked.length > 0)
    return { obstacle: `Conflict markers are left in:\n${marked.join("\n")}` };
  await git.text("add", "--update");
  for (let at = 0; at < added.length; at += PATHS_AT_ONCE) {
    await git.text("--literal-pathspecs", "add", "--", ...added.slice(at, at + PATHS_AT_ONCE));
  }
  const words = isMerging ? ["--no-edit"] : ["--message", message];
  await git.text(...(await asCommitter(git)), "commit", "--quiet", "--allow-empty", ...words);
  return { commit: await git.text("rev-parse", "HEAD") };
}

export interface Change {
  /** The same for two commits that differ only in what they are based on. */
  readonly patch: string;
  /** Where it leaves `base`. */
  readonly from: string;
  /** A summary, and then the diff. */
  readonly diff: string;
}

/** What `commit` changes since it left `base`. */
export async function changeOf(git: Git, base: string, commit: string): Promise<Change> {
  const from = await git.text("merge-base", base, commit);
  const range = ["--no-color", "--no-ext-diff", "--no-textconv", from, commit, "--"];
  const stat = await git.text("diff", "--stat=100", ...range);
  const [diff, bare] = await Promise.all([
    git.text("diff", ...range),
    git.text("diff", "--unified=0", "--binary", ...range),
    // A diff past what can be read is known by its commit alone, and is reviewed again after any change.
  ]).catch(() => ["(The diff is too large to show.)", commit]);
  const gist = (bare ?? "").replace(/^(@@|index) .*$/gm, "$1");
  return {
    patch: createHash("sha256").update(gist).digest("hex"),
    from,
    diff: `${stat}\n\n${diff}`,
  };
}

/**
 * Merges a commit into a worktree, and gives the files that conflict. Their markers stay for the
 * author, since Bestir picks no side, not even one that git has on record.
 */
export async function mergeInto(git: Git, commit: string, message: string): Promise<string[]> {
  const { code, output } = await git.attempt(
    ...(await asCommitter(git)),
    ...["-c", "rerere.enabled=false", "merge", "--quiet", "--ff", "--no-autostash", "--no-squash"],
    ...["--commit", "--no-verify-signatures", "--message", message, commit],
  );
  const files = code === 0 ? [] : await conflictedFiles(git);
  if (code !== 0 && files.length === 0) throw new Error(output);
  return files;
}

/** Whether the worktree is still just as it was submitted. */
async function isAt(git: Git, commit: string): Promise<boolean> {
  const status = await git.text("status", "--porcelain=v2", "--branch", "--untracked-files=no");
  return status.startsWith(`# branch.oid ${commit}\n`) && !/^[^#]/m.test(status);
}

/** Brings the target into the author's worktree, so that it meets what the candidate met. Says what to do next. */
export async function returnToAuthor(
  path: string,
  env: NodeJS.ProcessEnv,
  { work, onto, name }: { work: string; onto: string; name: string },
): Promise<string> {
  const git = Git.at(path, env);
  try {
    if (await isAt(git, work)) await mergeInto(git, onto, `Merge ${name}`);
    if ((await git.commitOf("MERGE_HEAD")) === onto) {
      return `${name} is being merged in your worktree. Edit those files to keep what both sides meant, and remove the conflict markers. You need not commit.`;
    }
    if (await git.contains("HEAD", onto)) return `Your worktree now has ${name} merged in.`;
  } catch {
    // The author can still merge by hand, and will see git's objection then.
  }
  return `Run \`git merge ${name}\` to see it in your worktree.`;
}

/** Moves the author's branch to what its work landed as, so that later work starts from there. */
export async function followLanding(
  path: string,
  env: NodeJS.ProcessEnv,
  work: string,
  landed: string,
): Promise<void> {
  const git = Git.at(path, env);
  // One that has changed or gone is left as it is, and `bestir clean` says why it stays.
  if (work !== landed && (await isAt(git, work).catch(() => false))) {
    await git.attempt("reset", "--quiet", "--keep", landed);
  }
}

import {
  checksOf,
  type DoneClaim,
  headerFor,
  isCommand,
  isReviewCheck,
  oneLine,
  plainText,
  type Session,
  targetOf,
  wasDecided,
  worktreeOf,
} from "@bestir/core";
import {
  changeOf,
  commitLeftovers,
  Git,
  hasSubmodules,
  refOf,
  unpushedSubmodules,
} from "@bestir/git";
import type { Environment } from "@bestir/machine";
import { DIFF_LENGTH_MAX, type SubmissionEntry, type Worktree } from "@bestir/protocol";

const SUBJECT_LENGTH_MAX = 72;
const BODY_LENGTH_MAX = 4_000;

/** Commits what the author left, and gives the entry that fixes the commit, or what is to be mended first. */
export async function submissionFor(
  session: Session,
  { item, report }: DoneClaim,
  env: Environment,
): Promise<SubmissionEntry | { obstacle: string }> {
  const { path, base } = worktreeOf(session) as Worktree;
  const body = isCommand(session) ? "" : plainText(report.text).slice(0, BODY_LENGTH_MAX);
  const message = `${oneLine(session.spec.name, SUBJECT_LENGTH_MAX)}\n\n${body}`;
  const left = await commitWork(session, env, message);
  if ("obstacle" in left) return left;
  const target = targetOf(item);
  const since = target ? refOf(target) : base;
  const mayMoveSubmodule = target && (left.before !== base || (await hasSubmodules(path)));
  const unpushed = mayMoveSubmodule ? await unpushedSubmodules(path, env, since, left.commit) : [];
  if (unpushed.length > 0) {
    return {
      obstacle: `Nobody else could check these out, as each is at a commit that its remote lacks:\n${unpushed.join("\n")}\nPush that commit, or move the submodule back.`,
    };
  }
  const header = headerFor(session, Date.now(), item);
  const entry = { ...header, type: "submission", report: report.id, commit: left.commit } as const;
  if (!checksOf(item).some(isReviewCheck)) return entry;

  const change = await changeOf(Git.at(path, env), since, left.commit);
  const cut = change.diff.length > DIFF_LENGTH_MAX ? "\n(The rest is left out.)" : "";
  return { ...entry, change: { ...change, diff: change.diff.slice(0, DIFF_LENGTH_MAX) + cut } };
}

/** Commits what the session left in its worktree, less what its set-up and its checks did. */
export function commitWork(
  session: Session,
  env: Environment,
  message: string,
): ReturnType<typeof commitLeftovers> {
  const { path } = session.spec.worktree as Worktree;
  return commitLeftovers(path, env, message, { isDecided: (id) => wasDecided(session, id) });
}

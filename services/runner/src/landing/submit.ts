import {
  checksOf,
  type DoneClaim,
  headerFor,
  isReviewCheck,
  oneLine,
  plainText,
  type Session,
  targetOf,
  worktreeOf,
} from "@bestir/core";
import { changeOf, commitLeftovers, Git, refOf } from "@bestir/git";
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
  const body =
    session.spec.agent === "exec" ? "" : plainText(report.text).slice(0, BODY_LENGTH_MAX);
  const message = `${oneLine(session.spec.name, SUBJECT_LENGTH_MAX)}\n\n${body}`;
  const left = await commitLeftovers(path, env, message);
  if ("obstacle" in left) return left;
  const header = headerFor(session, Date.now(), item);
  const entry = { ...header, type: "submission", report: report.id, commit: left.commit } as const;
  if (!checksOf(item).some(isReviewCheck)) return entry;

  const target = targetOf(item);
  const change = await changeOf(Git.at(path, env), target ? refOf(target) : base, left.commit);
  const cut = change.diff.length > DIFF_LENGTH_MAX ? "\n(The rest is left out.)" : "";
  return { ...entry, change: { ...change, diff: change.diff.slice(0, DIFF_LENGTH_MAX) + cut } };
}

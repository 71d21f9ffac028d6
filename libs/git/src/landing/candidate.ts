// The commit that a landing would make the target, built in a checkout that is nobody else's.
import type { Git } from "../worktrees/git.ts";
import { asCommitter, conflictedFiles } from "./author.ts";

const MESSAGE_LENGTH_MAX = 20_000;

/**
 * Makes the author's work one commit on top of `onto`, so that every commit of the target has been
 * checked, a first try that failed included. `git` is a clean checkout of `onto`, and ends at the result.
 */
export async function buildCandidate(
  git: Git,
  onto: string,
  work: string,
): Promise<{ commit: string } | { conflicts: string[] }> {
  const [committer, commits, parents] = await Promise.all([
    asCommitter(git),
    git.lines("rev-list", "--reverse", "--no-merges", `${onto}..${work}`),
    git.lines("rev-parse", `${work}^@`),
  ]);
  if (parents.length === 1 && parents[0] === onto) {
    await git.text(...committer, "checkout", "--quiet", "--detach", work);
    return { commit: work };
  }
  const { code, output } = await git.attempt(
    ...committer,
    ...["-c", "rerere.enabled=false", "merge", "--quiet", "--squash", "--ff"],
    ...["--no-autostash", "--no-verify-signatures", work],
  );
  if (code !== 0) {
    const conflicts = await conflictedFiles(git);
    if (conflicts.length === 0) throw new Error(output);
    return { conflicts };
  }
  // All of it is there already, as when someone has merged it by hand.
  if ((await git.attempt("diff", "--cached", "--quiet")).code === 0) return { commit: onto };

  const [first = work] = commits;
  const log = ["log", "--no-show-signature", "--no-walk=unsorted", "-z", "--format=%an <%ae>%n%B"];
  const records = await git.lines(...log, first, ...commits.slice(1, 100));
  const [author] = records.map((record) => record.slice(0, record.indexOf("\n")));
  const messages = records.map((record) => record.slice(record.indexOf("\n")));
  const message = [...new Set(messages.map((text) => text.trim()))].join("\n\n");
  await git.text(
    ...[...committer, "commit", "--quiet", "--cleanup=whitespace", "--allow-empty-message"],
    ...[`--author=${author}`, "--message", message.slice(0, MESSAGE_LENGTH_MAX)],
  );
  return { commit: await git.text("rev-parse", "HEAD") };
}

// What a reviewer is shown of a commit.
import { createHash } from "node:crypto";
import type { Git } from "../worktrees/git.ts";

interface Change {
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

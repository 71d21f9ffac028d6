import type { Git } from "./git.ts";

/** A path that differs from HEAD. An untracked repository's ends in a slash. */
export interface Change {
  readonly path: string;
  readonly kind: "tracked" | "conflicted" | "untracked" | "ignored";
  /** Whether the index differs from HEAD, and whether the file differs from the index. */
  readonly isStaged: boolean;
  readonly isUnstaged: boolean;
  /** Of a submodule: whether it is at another commit, and whether its tracked files have changed. */
  readonly submodule: { readonly hasMoved: boolean; readonly isEdited: boolean } | null;
}

export interface Status {
  readonly tip: string;
  /** Null for a detached HEAD. */
  readonly branch: string | null;
  readonly changes: readonly Change[];
}

/** By the first letter of a line of `git status --porcelain=v2`: its kind, and the fields before its path. */
const LINES: Readonly<Record<string, [Change["kind"], number]>> = {
  "1": ["tracked", 8],
  u: ["conflicted", 10],
  "?": ["untracked", 1],
  "!": ["ignored", 1],
};

/** All that one `git status` can tell. */
export async function readStatus(git: Git, ...flags: string[]): Promise<Status> {
  const lines = await git.lines(
    ...["status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"],
    ...flags,
  );
  const header = (name: string): string =>
    lines.find((line) => line.startsWith(`# branch.${name} `))?.split(" ")[2] ?? "";
  const branch = header("head");
  return {
    tip: header("oid"),
    branch: branch === "(detached)" ? null : branch,
    changes: lines.flatMap(changeIn),
  };
}

function changeIn(line: string): Change | [] {
  const [kind, fields] = LINES[line.charAt(0)] ?? [];
  if (kind === undefined) return [];
  const words = line.split(" ");
  const [, states = ".?", submodule = "N"] = fields === 1 ? [] : words;
  return {
    path: words.slice(fields).join(" "),
    kind,
    isStaged: states[0] !== ".",
    isUnstaged: states[1] !== ".",
    submodule:
      submodule[0] === "S"
        ? { hasMoved: submodule[1] === "C", isEdited: submodule[2] === "M" }
        : null,
  };
}

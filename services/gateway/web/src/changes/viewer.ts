// Loaded when a diff is first shown. It imports nothing of the page's, which keeps it a file apart.
import { html, parse } from "diff2html";

export type DiffFile = ReturnType<typeof parse>[number];

/** Past this, a file's lines are left out. */
const FILE_CHANGES_MAX = 20_000;

export function filesOf(diff: string): DiffFile[] {
  return parse(diff, {
    diffMaxChanges: FILE_CHANGES_MAX,
    diffTooBigMessage: () => "Too many changes to draw. bestir diff prints them.",
  });
}

/** The library escapes every name and line that it is given. */
export function markupOf(file: DiffFile): string {
  return html([file], { drawFileList: false, wrapLines: true, maxLineLengthHighlight: 1_000 });
}

// Cuts a Markdown backlog into its tasks and the text above them. What the lines mean is `backlog.ts`'s job.
import MarkdownIt from "markdown-it";

export interface Line {
  /** From 1, as an editor counts. */
  readonly number: number;
  readonly text: string;
  /** Inside a fenced block, where nothing is a heading or a flag. */
  readonly isCode: boolean;
}

export interface Section {
  readonly kind: "heading" | "item";
  readonly title: Line;
  readonly body: Line[];
  /** Ticked or struck out. */
  readonly isFinished: boolean;
}

export interface Outline {
  /** The `#` heading, if there is one. */
  readonly title: string | null;
  /** The lines that belong to no task. */
  readonly shared: Line[];
  readonly sections: Section[];
}

const TASK_HEADING = /^ {0,3}##(?!#)\s*(.*?)(?:\s+#+)?\s*$/;
const TITLE = /^ {0,3}#\s+(.*?)(?:\s+#+)?\s*$/;
const ITEM_MARKER = /^\s*(?:[-*+]|\d+[.)])\s*/;
const CHECKBOX = /^\[([ xX✓✔]?)\]\s*/;
const RULE = /^\s*([-*_])(?:\s*\1){2,}\s*$/;

export function outlineOf(source: string): Outline {
  // Word processors write bullets and spaces that Markdown does not know.
  const text = source
    .replace(/\r\n?/g, "\n")
    .replace(/[\ufeff\u200b]/g, "")
    .replace(/[\u00a0\u202f]/g, " ")
    .replace(/^( *)[•◦▪]\s*/gm, "$1- ");
  const tokens = new MarkdownIt({ html: true }).disable(["inline", "lheading"]).parse(text, {});
  const linesOf = (test: (token: (typeof tokens)[number]) => boolean): number[][] =>
    tokens.filter(test).map(({ map }) => rangeOf(map ?? [0, 0]));
  const code = new Set(linesOf(({ type }) => type === "fence").flat());
  const comments = new Set(
    linesOf(
      ({ type, content }) => type === "html_block" && /^\s*<!--.*-->\s*$/s.test(content),
    ).flat(),
  );
  const lines = text
    .split("\n")
    .map((line, index) => ({ number: index + 1, text: line, isCode: code.has(index + 1) }))
    .filter(({ number }) => !comments.has(number));

  const hasHeadings = lines.some((line) => !line.isCode && TASK_HEADING.test(line.text));
  const items = linesOf(({ type, level }) => type === "list_item_open" && level === 1);
  const { shared, sections } = hasHeadings ? byHeadings(lines) : byItems(lines, items);
  const heading = shared.find((line) => !line.isCode && TITLE.test(line.text));
  return {
    title: TITLE.exec(heading?.text ?? "")?.[1] ?? null,
    shared: shared.filter((line) => line !== heading && (line.isCode || !RULE.test(line.text))),
    sections,
  };
}

/** markdown-it gives a block's lines from 0, without the last. */
function rangeOf([start = 0, end = 0]: readonly number[]): number[] {
  return Array.from({ length: end - start }, (_, offset) => start + offset + 1);
}

function byHeadings(lines: readonly Line[]): Omit<Outline, "title"> {
  const shared: Line[] = [];
  const sections: Section[] = [];
  for (const line of lines) {
    const title = line.isCode ? undefined : TASK_HEADING.exec(line.text)?.[1];
    if (title === undefined) (sections.at(-1)?.body ?? shared).push(line);
    else sections.push(sectionOf("heading", { ...line, text: title }));
  }
  for (const { body } of sections) {
    // A rule under a task only sets it apart from the next.
    while (body.length > 0 && isSpacer(body[body.length - 1] as Line)) body.pop();
  }
  return { shared, sections };
}

function isSpacer({ text, isCode }: Line): boolean {
  return !isCode && (text.trim() === "" || RULE.test(text));
}

function byItems(lines: readonly Line[], items: readonly number[][]): Omit<Outline, "title"> {
  const firsts = new Set(items.map(([first]) => first));
  const inside = new Set(items.flat());
  const shared: Line[] = [];
  const sections: Section[] = [];
  let indent = /^/;
  for (const line of lines) {
    if (firsts.has(line.number)) {
      const marker = ITEM_MARKER.exec(line.text)?.[0] ?? "";
      indent = new RegExp(`^(?:\\t| {0,${marker.length}})`);
      sections.push(sectionOf("item", { ...line, text: line.text.slice(marker.length) }));
    } else if (inside.has(line.number)) {
      sections.at(-1)?.body.push({ ...line, text: line.text.replace(indent, "") });
    } else shared.push(line);
  }
  return { shared, sections };
}

function sectionOf(kind: Section["kind"], line: Line): Section {
  const tick = CHECKBOX.exec(line.text)?.[1]?.trim() ?? "";
  const text = line.text.replace(CHECKBOX, "").trim();
  const struck = /^~~(.*)~~$/.exec(text)?.[1];
  const isFinished = tick !== "" || struck !== undefined;
  return { kind, title: { ...line, text: struck ?? text }, body: [], isFinished };
}

import { approves, type ShownEntry, visibleText } from "@bestir/core";
import type { SessionView } from "@bestir/protocol";
import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { Api } from "../gateway/api.ts";
import { Left, useDealing } from "../inbox/entry.tsx";
import { usePage } from "../page.ts";
import { Reply } from "../parts/forms.tsx";
import { useReading } from "../parts/hooks.ts";
import { Empty, Problem } from "../parts/text.tsx";
import type { DiffFile } from "./viewer.ts";

/** Pages of 128 KiB: how many are read at first, and at the most. */
const PAGES = { first: 4, max: 32 } as const;
/** Files begin folded once this many lines are drawn. */
const OPEN_LINES_MAX = 1_500;

interface Diff {
  readonly files: readonly DiffFile[];
  readonly note: string | null;
  readonly isCut: boolean;
  markupOf(file: DiffFile): string;
}

async function readDiff(
  api: Api,
  id: string,
  review: string | undefined,
  pagesMax: number,
): Promise<Diff> {
  const [{ filesOf, markupOf }, first] = await Promise.all([
    import("./viewer.ts"),
    api.diff(id, { review }),
  ]);
  let { text, cursor } = first;
  for (let pages = 1; cursor !== null && pages < pagesMax; pages++) {
    const page = await api.diff(id, { cursor });
    [text, cursor] = [text + page.text, page.cursor];
  }
  // What would hide or reorder code is spelt out, since a person is to judge it.
  const files = filesOf(visibleText(text.replaceAll("\r\n", "\n")));
  return { files, markupOf, note: first.note, isCut: cursor !== null };
}

interface ChangesProps {
  readonly session: SessionView;
  readonly review: ShownEntry | undefined;
  /** Is told the id of the review whose diff shows, and null once none does. */
  readonly onShown: (review: string | null) => void;
}

/** `bestir diff`, or the commit under review. It is read again when the session's status changes, and else holds still. */
export function Changes({ session, review, onShown }: ChangesProps): VNode {
  const { api, drafts, shownInbox } = usePage();
  const [pagesMax, setPagesMax] = useState<number>(PAGES.first);
  const [refreshes, setRefreshes] = useState(0);
  const version = [session.status, pagesMax, refreshes].join();
  const { value: diff, error } = useReading(
    [],
    () => readDiff(api, session.id, review?.entry.id, pagesMax),
    version,
  );
  const shownFor = diff === null ? null : (review?.entry.id ?? null);
  useLayoutEffect(() => {
    onShown(shownFor);
    return () => onShown(null);
  }, [shownFor]);

  function comment(place: string): void {
    if (review === undefined) return;
    const { id } = review.entry;
    shownInbox.mark(id, "used");
    drafts.write(id, `${drafts.of(id).trimEnd()}\n${place}: `.trimStart());
    document.querySelector<HTMLElement>(".review textarea")?.focus();
  }

  const files = diff?.files ?? [];
  const sum = (count: (file: DiffFile) => number): number =>
    files.reduce((all, file) => all + count(file), 0);
  let openLines = 0;
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <section class={review ? "changes in-review" : "changes"} aria-label="Changes" tabIndex={0}>
      <div class="tab-bar">
        {files.length > 0 && (
          <span>
            {files.length} {files.length === 1 ? "file" : "files"}{" "}
            <Tally
              addedLines={sum((file) => file.addedLines)}
              deletedLines={sum((file) => file.deletedLines)}
            />
          </span>
        )}
        {diff === null && error === null && <span class="faint">Reading…</span>}
        <button type="button" class="quiet" onClick={() => setRefreshes(refreshes + 1)}>
          Refresh
        </button>
      </div>
      <Problem error={error} />
      {diff?.note && <p class="faint">{diff.note}</p>}
      {diff?.isCut && (
        <p class="warn">
          This is only the start of it.{" "}
          {pagesMax < PAGES.max ? (
            <button type="button" class="bare link" onClick={() => setPagesMax(pagesMax * 2)}>
              Read more
            </button>
          ) : (
            <code>bestir diff {session.id}</code>
          )}
        </p>
      )}
      {diff && files.length === 0 && <Empty title="It has changed nothing" />}
      {diff?.files.map((file, at) => {
        const lines = file.blocks.reduce((all, block) => all + block.lines.length, 0);
        const fits = openLines + lines <= OPEN_LINES_MAX;
        if (fits) openLines += lines;
        return (
          <File
            key={`${at} ${file.newName}`}
            file={file}
            diff={diff}
            beginsOpen={fits}
            onComment={comment}
          />
        );
      })}
    </section>
  );
}

interface FileProps {
  readonly file: DiffFile;
  readonly diff: Diff;
  readonly beginsOpen: boolean;
  readonly onComment: (place: string) => void;
}

function File({ file, diff, beginsOpen, onComment }: FileProps): VNode {
  const [chosen, setChosen] = useState<boolean | null>(null);
  const isOpen = chosen ?? beginsOpen;
  const markup = useMemo(() => (isOpen ? diff.markupOf(file) : ""), [file, isOpen]);
  const name = file.isDeleted ? file.oldName : file.newName;
  const remarks = [
    file.isNew && "new",
    file.isDeleted && "deleted",
    (file.isRename || file.isCopy) && `from ${file.oldName}`,
    file.newMode && `mode ${file.newMode}`,
  ];

  function onClick({ target }: MouseEvent): void {
    const cell = target instanceof Element ? target.closest(".d2h-code-linenumber") : null;
    const [before, after] = [1, 2].map(
      (side) => cell?.querySelector(`.line-num${side}`)?.textContent,
    );
    if (after || before) onComment(after ? `${name}:${after}` : `${name}, removed line ${before}`);
  }

  return (
    <details
      open={isOpen}
      onToggle={({ currentTarget }) => currentTarget.open !== isOpen && setChosen(!isOpen)}
    >
      <summary>
        <code>{name}</code> <span class="faint">{remarks.filter(Boolean).join(", ")}</span>{" "}
        <Tally {...file} />
      </summary>
      {/* biome-ignore lint/a11y/useKeyWithClickEvents lint/a11y/noStaticElementInteractions: a click only saves typing a line's number */}
      <div onClick={onClick} dangerouslySetInnerHTML={{ __html: markup }} />
    </details>
  );
}

function Tally({ addedLines, deletedLines }: Pick<DiffFile, "addedLines" | "deletedLines">): VNode {
  return (
    <span class="tally">
      <span class="good">+{addedLines}</span> <span class="bad">−{deletedLines}</span>
    </span>
  );
}

/** The verdict on a `review:me`. It cannot be approved until its diff is shown. */
export function Review({ entry, hasLeft, isShown }: ShownEntry & { isShown: boolean }): VNode {
  const { api, drafts, shownInbox } = usePage();
  const { id } = entry;
  const action = useDealing(id);

  async function sendBack(comments: string): Promise<unknown> {
    if (approves(comments))
      throw new Error(
        "Those words would approve it. Say what to change, or clear them and press Approve.",
      );
    return api.answer(id, comments);
  }

  const hasComments = drafts.of(id).trim() !== "";
  return (
    <footer class="follow-up review" onInput={() => shownInbox.mark(id, "used")}>
      <Problem error={action.error} />
      <div class="verdicts">
        <Reply
          draft={id}
          label="What to change"
          verb="Send back"
          action={action}
          send={sendBack}
          isClosed={hasLeft}
        />
        <button
          type="button"
          class="primary"
          disabled={hasLeft || hasComments || !isShown}
          title={hasComments ? "An approval carries no comments. Clear them first." : undefined}
          aria-busy={action.busy}
          onClick={() => action.run(() => api.answer(id, "approve"))}
        >
          Approve
        </button>
      </div>
      <p class="notes faint">
        {hasLeft && !action.busy ? (
          <span>
            This review <Left entry={entry} />
          </span>
        ) : (
          "Press a line's number to comment on that line."
        )}
      </p>
    </footer>
  );
}

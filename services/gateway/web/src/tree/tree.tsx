import { describeRunning, type Member, type OverviewRow, plainText } from "@bestir/core";
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { usePage } from "../page.ts";
import { useCheckout, useSize } from "../parts/hooks.ts";
import { Icon } from "../parts/icon.tsx";
import { MemberState, nameOf, PullRequest } from "../parts/state.tsx";
import { Age, inLocalTime } from "../parts/time.tsx";
import { Tokens } from "../parts/usage.tsx";

/** Below this width a row takes two lines. */
const ONE_LINE_WIDTH_MIN = 600;
const ROW_HEIGHT = { oneLine: 32, twoLines: 52 } as const;
/** Rows drawn beyond each edge, so that a scroll shows no gap before the next render. */
const ROWS_SPARE = 8;

interface TreeProps {
  readonly rows: readonly OverviewRow[];
  /** False during a search, which shows every match. */
  readonly folds: boolean;
  /** The key of the row that the search is most likely for. */
  readonly match: string | null;
}

/** The fleet's rows. Only those in view are in the document, and the keys move a cursor over all. */
export function Tree({ rows, folds, match }: TreeProps): VNode {
  const { address, layout } = usePage();
  const { open } = address.place.value;
  const scroller = useRef<HTMLDivElement>(null);
  const { width, height } = useSize(scroller);
  const twoLines = width < ONE_LINE_WIDTH_MIN;
  const rowHeight = twoLines ? ROW_HEIGHT.twoLines : ROW_HEIGHT.oneLine;
  const [topRow, setTopRow] = useState(0);
  const [cursorKey, setCursorKey] = useState(open);

  const indexOf = (key: string | null): number => rows.findIndex((row) => row.member.key === key);
  const cursor = Math.max(indexOf(cursorKey), 0);
  const isFolded = ({ member, descendants }: OverviewRow): boolean =>
    folds && descendants > 0 && layout.folded.value.includes(member.key);

  function moveTo(wanted: number): void {
    const index = Math.min(Math.max(wanted, 0), rows.length - 1);
    const element = scroller.current;
    if (element === null || rows[index] === undefined) return;
    setCursorKey(rows[index].member.key);
    const lowest = (index + 1) * rowHeight - element.clientHeight;
    element.scrollTop = Math.min(Math.max(element.scrollTop, lowest), index * rowHeight);
  }

  useLayoutEffect(() => {
    if (indexOf(open) >= 0) moveTo(indexOf(open));
  }, [open, rowHeight]);

  useLayoutEffect(() => {
    if (match !== null) moveTo(indexOf(match));
  }, [match]);

  function onKeyDown(event: KeyboardEvent): void {
    const row = rows[cursor];
    if (row === undefined || event.ctrlKey || event.metaKey || event.altKey) return;
    const { key } = row.member;
    const perPage = Math.floor(height / rowHeight);
    const step = (by: number) => (): void => moveTo(cursor + by);
    const show = (): void => address.go({ open: key });
    const act = {
      ArrowDown: step(1),
      j: step(1),
      ArrowUp: step(-1),
      k: step(-1),
      PageDown: step(perPage),
      PageUp: step(-perPage),
      End: step(rows.length),
      Home: step(-rows.length),
      Enter: show,
      " ": show,
      ArrowRight() {
        if (isFolded(row)) layout.fold(key, false);
        else if (row.descendants > 0) moveTo(cursor + 1);
      },
      ArrowLeft() {
        if (folds && row.descendants > 0 && !isFolded(row)) layout.fold(key, true);
        else if (row.depth > 0) moveTo(indexOf(row.member.session?.parent ?? null));
      },
    }[event.key];
    if (act === undefined) return;
    event.preventDefault();
    act();
  }

  const inView = Math.ceil(height / rowHeight);
  const first = Math.max(Math.min(topRow, rows.length - inView) - ROWS_SPARE, 0);
  const drawn = rows.slice(first, first + inView + 2 * ROWS_SPARE);
  const atCursor = drawn[cursor - first];
  return (
    <div class={twoLines ? "tree two-lines" : "tree"}>
      <div class="tree-head" aria-hidden="true">
        {Object.entries(COLUMNS).map(([column, title]) => (
          <span key={column} class={`cell-${column}`}>
            {title}
          </span>
        ))}
      </div>
      <div
        ref={scroller}
        id="tree"
        class="tree-body"
        role="tree"
        aria-label="Sessions and terminals"
        aria-activedescendant={atCursor && rowId(atCursor.member.key)}
        tabIndex={0}
        onKeyDown={onKeyDown}
        onScroll={({ currentTarget }) => setTopRow(Math.floor(currentTarget.scrollTop / rowHeight))}
      >
        <div
          style={{ height: `${rows.length * rowHeight}px`, paddingTop: `${first * rowHeight}px` }}
        >
          {drawn.map((row) => (
            <Row
              key={row.member.key}
              row={row}
              height={rowHeight}
              folded={isFolded(row)}
              atCursor={row === atCursor}
              onPick={setCursorKey}
            />
          ))}
        </div>
      </div>
    </div>
  );
}

const COLUMNS = {
  name: "Name",
  status: "Status",
  doing: "Doing",
  host: "Host",
  branch: "Branch",
  pr: "PR",
  tokens: "Tokens",
  active: "Active",
} as const;

const rowId = (key: string): string => `row-${key}`;

interface RowProps {
  readonly row: OverviewRow;
  readonly height: number;
  readonly folded: boolean;
  readonly atCursor: boolean;
  readonly onPick: (key: string) => void;
}

/**
 * A component that reads signals renders again only when those or its props change, not on each
 * scroll.
 */
function Row({ row, height, folded, atCursor, onPick }: RowProps): VNode {
  const { address, layout, unread } = usePage();
  const { member, depth, descendants, needing } = row;
  const { key, session, terminal, activeAt, checkout } = member;
  useCheckout(session);
  const branch = plainText(checkout?.branch ?? "");
  const isUnread = session !== null && unread.has(session);
  const marks = {
    row: true,
    cursor: atCursor,
    unread: isUnread,
    context: !row.wanted,
    urgent: member.urgency === "attention" && session?.status !== "failed",
  };

  function onClick({ target }: MouseEvent): void {
    onPick(key);
    const onFold = descendants > 0 && target instanceof Element && target.closest(".fold");
    if (onFold) layout.fold(key, !folded);
    else address.go({ open: key });
  }

  return (
    // biome-ignore lint/a11y/useKeyWithClickEvents lint/a11y/useFocusableInteractive: the tree has the focus and the keys, and names this row as its active descendant
    <div
      id={rowId(key)}
      class={Object.entries(marks)
        .flatMap(([mark, has]) => (has ? mark : []))
        .join(" ")}
      style={{ height: `${height}px`, "--depth": depth }}
      role="treeitem"
      aria-level={depth + 1}
      aria-posinset={row.place + 1}
      aria-setsize={row.siblings}
      aria-expanded={descendants > 0 ? !folded : undefined}
      aria-selected={address.place.value.open === key}
      onClick={onClick}
    >
      <span class="cell-name">
        <span class="fold">{descendants > 0 && <Icon name="chevron" />}</span>
        {session === null && <Icon name="terminal" />}
        <span class="name" title={nameOf(member)}>
          {nameOf(member)}
        </span>
        {folded && <span class="count">{descendants}</span>}
        {folded && needing > 0 && (
          <span
            class="state warn"
            role="img"
            aria-label={`${needing} below it ${needing === 1 ? "needs" : "need"} you`}
          >
            <Icon name="alert" />
            {needing}
          </span>
        )}
        {isUnread && <span class="dot" role="img" aria-label="unread" />}
      </span>
      <span class="cell-status">
        <MemberState member={member} />
      </span>
      <span class="cell-doing" title={doing(member)}>
        {doing(member)}
      </span>
      <span class="cell-host">{session === null ? terminal.host : session.host}</span>
      <span class="cell-branch" title={branch}>
        {branch}
      </span>
      <span class="cell-pr">{checkout && <PullRequest pr={checkout.pr} tabIndex={-1} />}</span>
      <span class="cell-tokens">
        {session && <Tokens session={session.id} withTree={folded} />}
      </span>
      <span class="cell-active">{activeAt !== null && <Age at={activeAt} />}</span>
    </div>
  );
}

function doing({ session, terminal }: Member): string {
  if (session === null) {
    const [running, folder] = [describeRunning(terminal), plainText(terminal.snapshot.cwd)];
    return running === "-" ? folder : `${running} in ${folder}`;
  }
  const { status, awaited, summary } = session;
  return status === "waiting" && awaited !== null ? `Waits for ${inLocalTime(awaited)}` : summary;
}

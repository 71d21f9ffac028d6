import type { OverviewRow } from "@bestir/core";
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { usePage } from "../page.ts";
import { useSize } from "../parts/hooks.ts";
import { COLUMNS, Row, rowId } from "./row.tsx";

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

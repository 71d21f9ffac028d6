import type { LogRow } from "@bestir/protocol";
import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { Problem } from "../parts/notice.tsx";
import { Option } from "../parts/option.tsx";
import { Prose, Words } from "../parts/prose.tsx";
import { timeOfDay } from "../parts/time.tsx";
import { useLog } from "./use-log.ts";

/** A reader who is this near the end is taken along as more comes. */
const NEAR_END_PX = 40;
const FOLDED_LINES = 8;

/** `bestir log --follow`. */
export function Conversation({ id }: { id: string }): VNode {
  const [fromStart, setFromStart] = useState(false);
  const [full, setFull] = useState(false);
  const { log, readOn } = useLog(id, fromStart, full);
  const scroller = useRef<HTMLDivElement>(null);
  const follows = useRef(true);
  useLayoutEffect(() => {
    if (!log.isKnown) follows.current = !fromStart;
    if (follows.current && !log.waits) scroller.current?.scrollTo(0, scroller.current.scrollHeight);
  }, [log.rows, log.isKnown]);

  const rows = useMemo(
    () => log.rows.map((row, at) => <Row key={log.dropped + at} row={row} />),
    [log.rows],
  );
  const lacksStart = log.skipped || log.dropped > 0;
  return (
    <div class="conversation">
      <div class="tab-bar">
        {lacksStart && <span class="faint">Its beginning is left out.</span>}
        {(lacksStart || fromStart) && (
          <button type="button" class="bare link" onClick={() => setFromStart(!fromStart)}>
            {fromStart ? "Go to the end" : "Read from the beginning"}
          </button>
        )}
        <Option checked={full} onChange={setFull}>
          Whole tool calls
        </Option>
      </div>
      <div
        ref={scroller}
        class="said"
        role="log"
        aria-label="Conversation"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
        tabIndex={0}
        onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
          follows.current = !log.waits && scrollHeight - scrollTop - clientHeight < NEAR_END_PX;
        }}
      >
        {rows}
        {log.isKnown && rows.length === 0 && <p class="faint">Nothing has been said yet.</p>}
        {log.waits && (
          <button type="button" onClick={readOn}>
            Read on
          </button>
        )}
        <Problem error={log.error} />
      </div>
    </div>
  );
}

/** Only the page says who speaks, so that no text can pass for another row. */
function Row({ row: { kind, at, tool, text, continues } }: { row: LogRow }): VNode {
  const isFolded = kind === "prompt" || kind === "wake" || kind === "result";
  return (
    <div class={`row-of-${kind}`}>
      {kind !== "output" && !continues && (
        <h3>
          {kind} {tool && <code>{tool}</code>}{" "}
          {at !== null && <span class="took">{timeOfDay(at)}</span>}
        </h3>
      )}
      {isFolded ? (
        <Prose text={text} lines={FOLDED_LINES} as={kind === "result" ? "command" : "words"} />
      ) : (
        <p>
          <Words text={text} />
        </p>
      )}
    </div>
  );
}

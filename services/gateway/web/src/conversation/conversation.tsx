import { type Conversation as Rows, withPage } from "@bestir/core";
import { type LogRow, messageOf } from "@bestir/protocol";
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { usePage } from "../page.ts";
import { Option } from "../parts/forms.tsx";
import { Problem, Prose, Words } from "../parts/text.tsx";
import { timeOfDay } from "../parts/time.tsx";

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

/** Nothing tells of a new line in an agent's record, so a live one is asked for. */
const FOLLOW_INTERVAL_MS = 1_000;

interface Log extends Rows {
  /** False until the first page has come. */
  readonly isKnown: boolean;
  /** Whether the record begins before its first row. */
  readonly skipped: boolean;
  /** Whether there is more, which is left until `readOn` asks for it. */
  readonly waits: boolean;
  readonly error: string | null;
}

const NOTHING: Log = {
  rows: [],
  dropped: 0,
  isKnown: false,
  skipped: false,
  waits: false,
  error: null,
};

/** A conversation as it grows: from near its end, or else from its start, a page for each `readOn`. */
function useLog(id: string, fromStart: boolean, full: boolean): { log: Log; readOn(): void } {
  const { api, clock, fleet } = usePage();
  const [log, setLog] = useState(NOTHING);
  const readOn = useRef(() => {});

  useEffect(() => {
    let held = NOTHING;
    let cursor: string | undefined;
    /** An agent's last words can reach its record just after it has ended, so it takes two to rest. */
    let endedReads = 0;
    let [isWanted, isBusy] = [true, false];

    async function read(): Promise<void> {
      if (isBusy) return;
      isBusy = true;
      for (let more = true; more && isWanted; ) {
        try {
          const page = await api.log(id, { cursor, full, recent: !fromStart });
          const waits = fromStart && page.more && page.rows.length > 0;
          const skipped = held.skipped || page.skipped;
          held = { ...withPage(held, page.rows), isKnown: true, skipped, waits, error: null };
          [cursor, more] = [page.cursor, page.more && !waits];
          endedReads = page.ended && !page.more ? endedReads + 1 : 0;
        } catch (error) {
          [held, more] = [{ ...held, error: messageOf(error) }, false];
        }
        if (isWanted) setLog(held);
      }
      isBusy = false;
    }

    setLog(NOTHING);
    readOn.current = read;
    void read();
    const following = setInterval(() => {
      const isWatched = clock.visible.peek() && fleet.link.peek().is === "live";
      if (isWatched && !held.waits && (endedReads < 2 || held.error !== null)) void read();
    }, FOLLOW_INTERVAL_MS);
    const unsubscribe = fleet.changed.subscribe((has) => {
      if (has(id)) endedReads = 0;
    });
    return () => {
      isWanted = false;
      clearInterval(following);
      unsubscribe();
    };
  }, [id, fromStart, full]);

  return { log, readOn: () => readOn.current() };
}

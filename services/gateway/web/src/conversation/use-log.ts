import { type Conversation, withPage } from "@bestir/core";
import { messageOf } from "@bestir/protocol";
import { useEffect, useRef, useState } from "preact/hooks";
import { usePage } from "../page.ts";

/** Nothing tells of a new line in an agent's record, so a live one is asked for. */
const FOLLOW_INTERVAL_MS = 1_000;

export interface Log extends Conversation {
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
export function useLog(
  id: string,
  fromStart: boolean,
  full: boolean,
): { log: Log; readOn(): void } {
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

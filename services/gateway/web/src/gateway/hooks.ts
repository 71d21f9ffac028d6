import { lacksCheckout } from "@bestir/core";
import { messageOf, type SessionView } from "@bestir/protocol";
import { useEffect, useState } from "preact/hooks";
import { usePage } from "../page.ts";
import { pause } from "./fleet.ts";

const RETRY_DELAY_MS = 5_000;

interface Reading<T> {
  /** The last that was read. It stays through a failure. */
  readonly value: T | null;
  readonly error: string | null;
}

/**
 * Reads now, and again after an outage or when one of the sessions in `about` changes, one read at
 * a time. Another `version` stands for any other cause to read again.
 */
export function useReading<T>(
  about: readonly (string | null)[],
  read: () => Promise<T>,
  version = "",
): Reading<T> {
  const { fleet } = usePage();
  const [reading, setReading] = useState<Reading<T>>({ value: null, error: null });
  useEffect(() => {
    const state = { stale: false, busy: false, wanted: true };
    async function refresh(): Promise<void> {
      state.stale = true;
      if (state.busy) return;
      state.busy = true;
      while (state.stale && state.wanted) {
        state.stale = false;
        try {
          const value = await read();
          if (state.wanted) setReading({ value, error: null });
        } catch (error) {
          if (state.wanted) setReading(({ value }) => ({ value, error: messageOf(error) }));
          // If the connection is lost, every session counts as changed once it is back.
          void pause(RETRY_DELAY_MS).then(() => {
            if (fleet.link.peek().is === "live") void refresh();
          });
        }
      }
      state.busy = false;
    }
    let isFirst = true;
    const unsubscribe = fleet.changed.subscribe((has) => {
      if (isFirst || has("") || about.some((id) => id !== null && has(id))) void refresh();
      isFirst = false;
    });
    return () => {
      state.wanted = false;
      unsubscribe();
    };
  }, [about.join(), version]);
  return reading;
}

/** Keeps the session's branch and pull request known for as long as the component shows. */
export function useCheckout(session: SessionView | null): void {
  const { checkouts } = usePage().fleet;
  const lacking = session !== null && lacksCheckout(session) ? session : null;
  useEffect(() => (lacking === null ? undefined : checkouts.want(lacking)), [lacking?.id]);
}

import { lacksCheckout } from "@bestir/core";
import { messageOf, type SessionView } from "@bestir/protocol";
import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Unanswered } from "../gateway/api.ts";
import { pause } from "../gateway/fleet.ts";
import { usePage } from "../page.ts";

export interface Action {
  readonly busy: boolean;
  readonly error: string | null;
  /** Does nothing while an earlier run is under way, so a double click acts once. */
  run(act: () => Promise<unknown>): void;
}

export function useAction(): Action {
  const { fleet } = usePage();
  const running = useRef(false);
  const [state, setState] = useState<{ busy: boolean; failure?: unknown }>({ busy: false });
  const end = (failure?: unknown): void => {
    running.current = false;
    setState({ busy: false, failure });
  };
  const { busy, failure } = state;
  // Word that the gateway did not answer goes once the page has lost it and found it again.
  useLayoutEffect(() => {
    if (!(failure instanceof Unanswered)) return;
    let wasLost = false;
    return fleet.link.subscribe(({ is }) => {
      if (is === "live" && wasLost) end();
      wasLost = is !== "live";
    });
  }, [failure]);
  return {
    busy,
    error: failure === undefined ? null : messageOf(failure),
    run(act) {
      if (running.current) return;
      running.current = true;
      setState({ busy: true });
      act().then(() => end(), end);
    },
  };
}

export function useSize(ref: RefObject<HTMLElement | null>): { width: number; height: number } {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const element = ref.current;
    if (element === null) return;
    const measure = (): void =>
      setSize({ width: element.clientWidth, height: element.clientHeight });
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    measure();
    return () => observer.disconnect();
  }, [ref]);
  return size;
}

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

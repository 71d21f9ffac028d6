import { messageOf } from "@bestir/protocol";
import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Unanswered } from "../gateway/api.ts";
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

import { messageOf } from "@bestir/protocol";
import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

export interface Action {
  readonly busy: boolean;
  readonly error: string | null;
  /** Does nothing while an earlier run is under way, so a double click acts once. */
  run(act: () => Promise<unknown>): void;
}

export function useAction(): Action {
  const running = useRef(false);
  const [state, setState] = useState({ busy: false, error: null as string | null });
  const end = (error: string | null): void => {
    running.current = false;
    setState({ busy: false, error });
  };
  return {
    ...state,
    run(act) {
      if (running.current) return;
      running.current = true;
      setState({ busy: true, error: null });
      act().then(
        () => end(null),
        (error: unknown) => end(messageOf(error)),
      );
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

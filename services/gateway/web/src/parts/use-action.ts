import { messageOf } from "@bestir/protocol";
import { useRef, useState } from "preact/hooks";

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

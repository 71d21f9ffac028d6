import { LABEL_LENGTH_MAX, Refusal, type TerminalState, type TerminalView } from "@bestir/protocol";
import { listOf, oneLine } from "../text.ts";
import { restoreTargetOf } from "./restore.ts";

export type TerminalName = Pick<TerminalView, "host" | "id">;

/** The inverse of `bucketKey`. Neither part can hold a dot. */
export function terminalNameIn(key: string): TerminalName {
  const [host = "", id = ""] = key.split(".");
  return { host, id };
}

/** `watched` is whether the services that would change the stored state are at work. */
export function terminalView(
  key: string,
  stored: TerminalState,
  { session, watched }: { session: TerminalView["session"]; watched: boolean },
): TerminalView {
  return {
    ...terminalNameIn(key),
    state: stored.state === "active" && !watched ? "unknown" : stored.state,
    snapshot: stored.snapshot,
    memory: stored.memory,
    // Only its session's claim ever launches a session's agent.
    restoreTarget: session === null ? restoreTargetOf(stored) : { kind: "none" },
    session,
  };
}

/** Whether a reference, which is the start of an id or of a key, could stand for this key. */
export function couldName(reference: string, key: string): boolean {
  return (reference.includes(".") ? key : terminalNameIn(key).id).startsWith(reference);
}

/** The one terminal among those that a reference could name. */
export function soleTerminal<Named extends TerminalName>(
  reference: string,
  candidates: readonly Named[],
): Named | null {
  if (candidates.length <= 1) return candidates[0] ?? null;
  const shown = JSON.stringify(oneLine(reference, LABEL_LENGTH_MAX));
  const names = listOf(candidates.map(({ host, id }) => `${host}.${id}`));
  throw new Refusal(`${shown} could be terminal ${names}. Write one of them in full.`);
}

/** One thing that happened in a conversation, as far as it bears on what a wake achieved. */
export type TurnEvent =
  | { is: "heard"; messages: readonly string[] }
  /** The agent called a tool that may have changed something. */
  | { is: "acted" }
  | { is: "ended" }
  /** A person, an error or a crash cut the turn short. */
  | { is: "halted" };

/**
 * For each message, whether the agent changed anything between hearing it and ending its turn.
 * A message is left out if its turn has changed nothing so far but never came to its own end.
 */
export function effectsOf(events: Iterable<TurnEvent>): Map<string, boolean> {
  const changed = new Map<string, boolean>();
  let undecided: string[] = [];
  for (const event of events) {
    if (event.is === "heard") {
      undecided.push(...event.messages.filter((id) => !changed.has(id)));
      continue;
    }
    if (event.is !== "halted") for (const id of undecided) changed.set(id, event.is === "acted");
    undecided = [];
  }
  return changed;
}

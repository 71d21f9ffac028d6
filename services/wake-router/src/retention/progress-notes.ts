import { noteReached } from "@bestir/bus";
import { pause, Reconciler } from "@bestir/runtime";
import type { Context } from "../context.ts";

/** After a crash, a store that loses only what it gained in this time is not found out. */
const NOTE_DELAY_MS = 500;
/** For the writes that the wake-router does not read, such as the claims of plain terminals. */
const NOTE_INTERVAL_MS = 60_000;

/** Notes how far the stores have come, soon after each write. Gives the way to stop. */
export function startProgressNotes({
  bus,
  home,
  log,
  replica,
  router,
}: Context): () => Promise<void> {
  const stopping = new AbortController();
  const notes = new Reconciler(async () => {
    await pause(NOTE_DELAY_MS, stopping.signal);
    if (!stopping.signal.aborted) await noteReached(bus, home);
    return NOTE_INTERVAL_MS;
  }, log);
  const touch = (): void => notes.touch("the ends of the stores");
  replica.watchLogs(touch);
  router.control.onChange(touch);
  touch();
  return () => {
    stopping.abort();
    return notes.stop();
  };
}

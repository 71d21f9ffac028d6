import { type Bus, type Control, noteReached, type Replica } from "@bestir/bus";
import { pause, Reconciler, type ServiceContext } from "@bestir/runtime";

/** After a crash, a store that loses only what it gained in this time is not found out. */
const NOTE_DELAY_MS = 500;
/** For the writes that the wake-router does not read, such as the claims of plain terminals. */
const NOTE_INTERVAL_MS = 60_000;

/** Notes how far the stores have come, soon after each write. Gives the way to stop. */
export function startProgressNotes(
  { home, log }: ServiceContext,
  { bus, replica, control }: { bus: Bus; replica: Replica; control: Control },
): () => Promise<void> {
  const stopping = new AbortController();
  const notes = new Reconciler(async () => {
    await pause(NOTE_DELAY_MS, stopping.signal);
    if (!stopping.signal.aborted) await noteReached(bus, home);
    return NOTE_INTERVAL_MS;
  }, log);
  const touch = (): void => notes.touch("the ends of the stores");
  replica.watchLogs(touch);
  control.onChange(touch);
  touch();
  return () => {
    stopping.abort();
    return notes.stop();
  };
}

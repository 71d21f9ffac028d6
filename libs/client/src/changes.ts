import {
  bucketKey,
  CHANGES_HEARTBEAT_MS,
  type Change,
  type ChangeCursor,
  type InboxEntry,
  Unavailable,
} from "@bestir/protocol";
import { pause } from "@bestir/runtime";
import type { Connection } from "./connection.ts";
import { type Abortable, unlessAborted } from "./waiting.ts";

/** Changes that follow one another more closely than this come as one. */
const COALESCE_MS = 200;
const RETRY_INTERVAL_MS = 250;

/** Nothing is fetched until it is asked for, so a slow reader has no backlog: only a larger change. */
export async function* followChanges(
  connection: Connection,
  readInbox: () => Promise<InboxEntry[]>,
  options: Abortable,
): AsyncGenerator<Change, void, void> {
  const signal = AbortSignal.any([connection.closing, ...(options.signal ? [options.signal] : [])]);
  let after: ChangeCursor | null = null;
  /** The ids in the inbox, by the session or terminal that they are about. */
  const held = new Map<string, readonly string[]>();

  async function look(): Promise<Change> {
    const { cursor, changed } = await connection.ask("changes", { after }, 0);
    after = cursor;
    if (changed === null) {
      held.clear();
      for (const { id, session, host, terminal } of await readInbox()) {
        const owner = session?.id ?? bucketKey(host, terminal ?? "");
        held.set(owner, [...(held.get(owner) ?? []), id]);
      }
      return { type: "reset" };
    }
    const { needs, ...named } = changed;
    if (Object.values(named).every(({ length }) => length === 0)) return { type: "heartbeat" };
    const inbox = [...named.sessions, ...named.terminals].flatMap((owner) => {
      const [was, is] = [held.get(owner) ?? [], needs[owner] ?? []];
      if (is.length > 0) held.set(owner, is);
      else held.delete(owner);
      return [...was, ...is].filter((id) => was.includes(id) !== is.includes(id));
    });
    return { type: "change", ...named, inbox };
  }

  let told = { at: -Infinity, lost: false };
  for (;;) {
    const change = await unlessAborted(signal, look).catch((error: unknown): Change | null => {
      if (signal.aborted) return null;
      if (!(error instanceof Unavailable)) throw error;
      after = null;
      return { type: "lost", reason: error.message };
    });
    if (change === null) return;
    const lost = change.type === "lost";
    const isRepeat = change.type === "heartbeat" || (lost && told.lost);
    if (!isRepeat || performance.now() - told.at >= CHANGES_HEARTBEAT_MS) {
      told = { at: performance.now(), lost };
      yield change;
    }
    await pause(lost ? RETRY_INTERVAL_MS : COALESCE_MS, signal);
  }
}

// Following the fleet: the frames that hosts publish, and the names of what has changed.
import { Readable } from "node:stream";
import {
  Bus,
  busAddress,
  endOfFrames,
  followFrames,
  type PlacedFrame,
  type StreamPlace,
} from "@bestir/bus";
import {
  bucketKey,
  CHANGES_HEARTBEAT_MS,
  type Change,
  type ChangeCursor,
  type InboxEntry,
  Refusal,
  Unavailable,
} from "@bestir/protocol";
import { pause, whenAborted } from "@bestir/runtime";
import type { Connection } from "./connection.ts";
import { type Abortable, unlessAborted } from "./waiting.ts";

const RECONNECT_DELAY_MS = 250;
/** More than the bus holds, so that a replay alone never reaches it. */
const UNREAD_EVENTS_MAX = 500_000;
/** Changes that follow one another more closely than this come as one. */
const COALESCE_MS = 200;
const RETRY_INTERVAL_MS = 250;

export type FleetEvent = Pick<PlacedFrame, "host" | "terminal" | "at"> & PlacedFrame["frame"];

export interface EventOptions {
  /** Begins with the frames that the bus still holds. */
  readonly replay: boolean;
  /** Goes on with each new frame, across restarts of the bus, until this is aborted. */
  readonly followUntil: AbortSignal | null;
  /** Told when frames may be missing from what is handed on. */
  onTrouble(line: string): void;
}

export interface FollowOptions {
  /** Begins with the frames that the bus still holds. By default, only if `follow` is false. */
  readonly replay?: boolean;
  /** Goes on with each new frame, across restarts of the bus. By default it does. */
  readonly follow?: boolean;
  /** Ends the loop, with no error. */
  readonly signal?: AbortSignal;
}

/** `readEvents` for a `for await`. Its connection lasts from the first step until the loop is left. */
export async function* eventsOf(
  connection: Connection,
  { follow = true, replay = !follow, signal }: FollowOptions,
): AsyncIterableIterator<FleetEvent> {
  const left = new AbortController();
  const endings = [left.signal, connection.closing, ...(signal ? [signal] : [])];
  const hasEnded = (): boolean => endings.some(({ aborted }) => aborted);
  if (hasEnded()) return;
  const unread = new Readable({ objectMode: true, read() {} });
  const followUntil = follow ? AbortSignal.any(endings) : null;
  const reading = readEvents(connection, { replay, followUntil, onTrouble() {} }, (event) => {
    if (unread.readableLength < UNREAD_EVENTS_MAX) unread.push(event);
    else unread.destroy(new Refusal(`${UNREAD_EVENTS_MAX} events are unread. Read them faster.`));
  }).then(
    () => unread.push(null),
    (error: Error) => unread.destroy(error),
  );
  try {
    for await (const event of unread) {
      if (hasEnded()) return;
      yield event;
    }
  } finally {
    left.abort();
    await reading;
  }
}

export async function readEvents(
  { home, env }: Connection,
  { replay, followUntil, onTrouble }: EventOptions,
  onEvent: (event: FleetEvent) => void,
): Promise<void> {
  let after: StreamPlace | undefined;
  let hasConnected = false;

  async function readOneConnection(): Promise<void> {
    const bus = await Bus.connect(await busAddress(home, env), "bestir");
    try {
      if (!replay) after ??= await endOfFrames(bus);
      const follower = await followFrames(bus, {
        after,
        onFrame({ host, terminal, at, frame, streamCreated, streamSeq }) {
          after = { streamCreated, streamSeq };
          onEvent({ host, terminal, at, ...frame });
        },
        onUnreadable: ({ subject }) => onTrouble(`A frame on ${subject} could not be read.`),
      });
      hasConnected = true;
      if (followUntil === null) return await follower.catchUp();
      await Promise.race([bus.closed, whenAborted(followUntil)]);
      if (!followUntil.aborted) onTrouble("The bus went away. Waiting for it to come back.");
    } finally {
      await bus.close();
    }
  }

  if (followUntil === null) return readOneConnection();
  while (!followUntil.aborted) {
    await readOneConnection().catch((error: unknown) => {
      if (!hasConnected || error instanceof Refusal) throw error;
    });
    await pause(RECONNECT_DELAY_MS, followUntil);
  }
}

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

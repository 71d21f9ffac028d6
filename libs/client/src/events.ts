import { Readable } from "node:stream";
import {
  Bus,
  busAddress,
  endOfFrames,
  followFrames,
  type PlacedFrame,
  type StreamPlace,
} from "@bestir/bus";
import type { Home } from "@bestir/machine";
import { Refusal } from "@bestir/protocol";
import { pause, whenAborted } from "@bestir/runtime";

const RECONNECT_DELAY_MS = 250;
/** More than the bus holds, so that a replay alone never reaches it. */
const UNREAD_EVENTS_MAX = 500_000;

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
  home: Home,
  env: NodeJS.ProcessEnv,
  { follow = true, replay = !follow, signal }: FollowOptions,
  closing: AbortSignal,
): AsyncIterableIterator<FleetEvent> {
  const left = new AbortController();
  const endings = [left.signal, closing, ...(signal ? [signal] : [])];
  const hasEnded = (): boolean => endings.some(({ aborted }) => aborted);
  if (hasEnded()) return;
  const unread = new Readable({ objectMode: true, read() {} });
  const followUntil = follow ? AbortSignal.any(endings) : null;
  const reading = readEvents(home, env, { replay, followUntil, onTrouble() {} }, (event) => {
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
  home: Home,
  env: NodeJS.ProcessEnv,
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

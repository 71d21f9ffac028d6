import { Bus, endOfFrames, followFrames, type PlacedFrame, type StreamPlace } from "@bestir/bus";
import { busAddress, type Home, pause, whenAborted } from "@bestir/host";
import { Refusal } from "@bestir/protocol";

const RECONNECT_DELAY_MS = 250;

export type FleetEvent = Pick<PlacedFrame, "host" | "terminal" | "at"> & PlacedFrame["frame"];

export interface EventOptions {
  /** Begins with the frames that the bus still holds. */
  readonly replay: boolean;
  /** Goes on with each new frame, across restarts of the bus, until this is aborted. */
  readonly followUntil: AbortSignal | null;
  /** Told when frames may be missing from what is handed on. */
  onTrouble(line: string): void;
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

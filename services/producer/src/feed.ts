import {
  type Framed,
  type Framer,
  frameDelta,
  frameEnd,
  frameGap,
  frameSnapshot,
  startFramer,
} from "@bestir/core";
import { newId } from "@bestir/machine";
import {
  FRAME_EVENTS_MAX,
  type TerminalEnd,
  type TerminalEvent,
  type TerminalFrame,
} from "@bestir/protocol";

/** One run of frames about one terminal. Events that come during a publish share the next frame. */
export class Feed {
  readonly #onDue: () => void;
  #framer: Framer;
  #waiting: TerminalEvent[] = [];
  #isOpen = false;
  #hasBegun = false;
  #gapDue = false;
  #snapshotDue = true;
  #end: { reason: TerminalEnd; origin: string | undefined } | null = null;

  /** `onDue` is called whenever there may be something to flush. */
  constructor(onDue: () => void, cwd?: string) {
    this.#onDue = onDue;
    this.#framer = startFramer(newId(), cwd);
  }

  get endedAs(): TerminalEnd | null {
    return this.#end?.reason ?? null;
  }

  /** Nothing is sent before this, so that what was already so goes in the snapshot, not a delta. */
  open(): void {
    if (this.#isOpen) return;
    this.#isOpen = true;
    this.#onDue();
  }

  observe(events: readonly TerminalEvent[]): void {
    const isFull = this.#waiting.length + events.length > FRAME_EVENTS_MAX;
    // The frame is dropped. The framer keeps each field's latest value, which a snapshot sends.
    if (isFull && this.#frameWaiting() !== null) [this.#gapDue, this.#snapshotDue] = [true, true];
    this.#waiting.push(...events);
    this.#onDue();
  }

  askForSnapshot(): void {
    this.#snapshotDue = true;
    this.#onDue();
  }

  end(reason: TerminalEnd, origin?: string): void {
    if (this.endedAs === reason) return;
    this.#end = { reason, origin };
    this.#isOpen = true;
    this.askForSnapshot();
  }

  /** Publishes what is due. Calls must not overlap. After one that throws, a snapshot is due. */
  async flush(publish: (frame: TerminalFrame) => Promise<void>): Promise<void> {
    if (!this.#isOpen) return;
    try {
      for (const frame of this.#takeFrames()) await publish(frame);
    } catch (error) {
      this.#snapshotDue = true;
      throw error;
    }
  }

  #takeFrames(): TerminalFrame[] {
    const frames = this.#gapDue ? [this.#take(frameGap(this.#framer))] : [];
    // A delta goes out even just ahead of a snapshot, because only a delta counts as activity.
    const delta = this.#frameWaiting();
    if (delta !== null) frames.push(delta);
    if (this.#snapshotDue) frames.push(this.#take(this.#frameAll()));
    [this.#hasBegun, this.#gapDue, this.#snapshotDue] = [true, false, false];
    return frames;
  }

  #frameAll(): Framed {
    const end = this.#end;
    return end ? frameEnd(this.#framer, end.reason, end.origin) : frameSnapshot(this.#framer);
  }

  #frameWaiting(): TerminalFrame | null {
    const framed = frameDelta(this.#framer, this.#waiting.splice(0));
    if (this.#hasBegun) return this.#take(framed);
    // What comes before the first snapshot is part of it, and spends no number.
    this.#framer = { ...framed.framer, seq: 0 };
    return null;
  }

  #take<Frame>({ framer, frame }: Framed<Frame>): Frame {
    this.#framer = framer;
    return frame;
  }
}

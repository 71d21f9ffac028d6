import { seedFromRestore } from "@bestir/core";
import {
  HostName,
  RecentLists,
  RestoreRecord,
  TerminalFrame,
  TerminalId,
  TerminalState,
  terminalSubject,
} from "@bestir/protocol";
import * as z from "zod";
import type { Bus } from "../connection/bus.ts";
import { Bucket } from "../stores/bucket.ts";
import {
  type Revised,
  type StoredMessage,
  type StreamPlace,
  TERMINAL_EVENTS,
} from "../stores/stores.ts";
import { Follower } from "./follower.ts";

/** A frame, with whose it is and where it lies in the stream. */
export interface PlacedFrame extends StreamPlace {
  readonly host: string;
  readonly terminal: string;
  readonly frame: TerminalFrame;
  /** When the bus stored it. Every reader sees the same time, and no producer has a say in it. */
  readonly at: number;
}

export interface FrameReader {
  /** Where to go on from. */
  readonly after?: StreamPlace;
  onFrame(placed: PlacedFrame): void;
  onUnreadable(message: { seq: number; subject: string }): void;
}

const FrameSubject = z.tuple([z.literal("terminal"), HostName, TerminalId]);

export async function publishFrame(
  bus: Bus,
  host: string,
  terminal: string,
  frame: TerminalFrame,
): Promise<void> {
  await bus.stores.publishFrame(host, terminal, frame);
  bus.meters?.count("messages_written_total", { stream: TERMINAL_EVENTS.name });
}

/** The place of the newest frame. */
export function endOfFrames(bus: Bus): Promise<StreamPlace> {
  return bus.stores.endOf(TERMINAL_EVENTS);
}

/** Hands on the frames that the stream still holds, then each new one. */
export async function followFrames(bus: Bus, reader: FrameReader): Promise<Follower> {
  const { streamCreated } = await endOfFrames(bus);
  const afterSeq = reader.after?.streamCreated === streamCreated ? reader.after.streamSeq : 0;
  const onMessage = ({ subject, seq, at, value }: StoredMessage): void => {
    const [, host, terminal] = FrameSubject.safeParse(subject.split(".")).data ?? [];
    const frame = TerminalFrame.safeParse(value).data;
    if (!host || !terminal || !frame) reader.onUnreadable({ seq, subject });
    else reader.onFrame({ host, terminal, frame, streamCreated, streamSeq: seq, at });
  };
  return Follower.start(bus, TERMINAL_EVENTS, onMessage, afterSeq);
}

export function purgeFrames(bus: Bus, host: string, terminal: string): Promise<void> {
  return bus.stores.purge(TERMINAL_EVENTS, terminalSubject(host, terminal));
}

/** In the `restore` bucket. A terminal's key has a dot, so none is the same. */
export const RECENT_KEY = "recent";

/** What the fold keeps. Anyone may read it, and only the fold writes it. */
export class TerminalStore {
  readonly states: Bucket<TerminalState>;
  readonly records: Bucket<RestoreRecord>;
  readonly recent: Bucket<RecentLists>;

  constructor(bus: Bus) {
    this.states = new Bucket(bus, "terminals", TerminalState);
    this.records = new Bucket(bus, "restore", RestoreRecord);
    this.recent = new Bucket(bus, "restore", RecentLists);
  }

  /** Sorted. Those on disk count too, so that a bus that has just restarted does not look empty. */
  async keys(): Promise<string[]> {
    const lists = await Promise.all([this.states.keys(), this.records.keys()]);
    return [...new Set(lists.flat())].filter((key) => key !== RECENT_KEY).sort();
  }

  /** The state in memory, or else the one that the disk gives, which has revision 0. */
  async read(key: string): Promise<Revised<TerminalState>> {
    const stored = await this.states.get(key);
    if (stored.value !== null) return stored;
    const { value: record } = await this.records.get(key);
    return { ...stored, value: record && seedFromRestore(record) };
  }
}

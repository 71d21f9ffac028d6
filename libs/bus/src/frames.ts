import { HostName, TerminalFrame, TerminalId, terminalSubject } from "@bestir/protocol";
import * as z from "zod";
import type { Bus } from "./connection.ts";
import { Follower, type StoredMessage } from "./follower.ts";
import { clientOf, managerOf } from "./jetstream.ts";
import { askRelay } from "./relayed.ts";
import { endOf } from "./stream-access.ts";
import { TERMINAL_EVENTS } from "./streams.ts";

/** A frame, with whose it is and where it lies in the stream. */
export interface PlacedFrame {
  readonly host: string;
  readonly terminal: string;
  readonly frame: TerminalFrame;
  readonly streamCreated: string;
  readonly streamSeq: number;
  /** When the bus stored it. Every reader sees the same time, and no producer has a say in it. */
  readonly at: number;
}

export type StreamPlace = Pick<PlacedFrame, "streamCreated" | "streamSeq">;

export interface FrameReader {
  /** Where to go on from. A place in a stream that has since been made again counts for nothing. */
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
  if (bus.address.joined) await askRelay(bus, "relay-frame", { terminal, frame });
  else await clientOf(bus).publish(terminalSubject(host, terminal), JSON.stringify(frame));
  bus.meters?.count("messages_written_total", { stream: TERMINAL_EVENTS.name });
}

/** The place of the newest frame. */
export function endOfFrames(bus: Bus): Promise<StreamPlace> {
  return endOf(bus, TERMINAL_EVENTS);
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

export async function purgeFrames(bus: Bus, host: string, terminal: string): Promise<void> {
  const filter = terminalSubject(host, terminal);
  await (await managerOf(bus)).streams.purge(TERMINAL_EVENTS.name, { filter });
}

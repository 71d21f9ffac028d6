import type { Logger } from "@bestir/host";
import { HostName, TerminalFrame, TerminalId, terminalSubject } from "@bestir/protocol";
import { z } from "zod";
import type { Bus } from "./connection.ts";
import { Follower } from "./follower.ts";
import { clientOf, managerOf } from "./jetstream.ts";
import { TERMINAL_EVENTS } from "./stores.ts";

/** A frame, with whose it is and where it lies in the stream. */
export interface PlacedFrame {
  readonly host: string;
  readonly terminal: string;
  readonly frame: TerminalFrame;
  readonly streamCreated: string;
  readonly streamSeq: number;
}

const FrameSubject = z.tuple([z.literal("terminal"), HostName, TerminalId]);

export async function publishFrame(
  bus: Bus,
  host: string,
  terminal: string,
  frame: TerminalFrame,
): Promise<void> {
  await clientOf(bus).publish(terminalSubject(host, terminal), JSON.stringify(frame));
}

/** Hands on every frame that the stream still holds, then each new one. */
export async function followFrames(
  bus: Bus,
  log: Logger,
  onFrame: (placed: PlacedFrame) => void,
): Promise<Follower> {
  const { created } = await (await managerOf(bus)).streams.info(TERMINAL_EVENTS.name);
  return Follower.start(bus, TERMINAL_EVENTS, ({ subject, seq, value }) => {
    const tokens = FrameSubject.safeParse(subject.split(".")).data;
    const frame = TerminalFrame.safeParse(value).data;
    if (tokens === undefined || frame === undefined) {
      log.warn({ stream: TERMINAL_EVENTS.name, seq, subject }, "set aside a message");
      return;
    }
    onFrame({
      host: tokens[1],
      terminal: tokens[2],
      frame,
      streamCreated: created,
      streamSeq: seq,
    });
  });
}

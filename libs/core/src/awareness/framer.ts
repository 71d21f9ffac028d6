import {
  FRAME_EVENTS_MAX,
  TERMINAL_FORMAT_VERSION,
  type TerminalEnd,
  type TerminalEvent,
  type TerminalFrame,
} from "@bestir/protocol";
import equal from "fast-deep-equal";
import { recogniseAgentCommand } from "./agent-command.ts";

/** One run of a producer over one terminal. It starts empty: nothing stored can seed it. */
export type Framer = {
  readonly run: string;
  /** Of the last frame made. */
  readonly seq: number;
  /** What a snapshot would say: the latest event of each kind. */
  readonly latest: Readonly<Partial<Record<TerminalEvent["kind"], TerminalEvent>>>;
};

export type Framed<Frame = TerminalFrame> = { framer: Framer; frame: Frame };

/**
 * `run` must differ from every earlier run over this terminal. One that had ended before the run
 * has no `cwd` to observe.
 */
export function startFramer(run: string, cwd?: string): Framer {
  return { run, seq: 0, latest: cwd === undefined ? {} : { cwd: { kind: "cwd", cwd } } };
}

/**
 * Frames what is new in `events`, and gives no frame when nothing is. A `commandRun` goes in as it
 * was typed and comes out only if it launches an agent, without its prompt and secrets.
 */
export function frameDelta(
  framer: Framer,
  events: readonly TerminalEvent[],
): Framed<TerminalFrame | null> {
  const latest = { ...framer.latest };
  const news: TerminalEvent[] = [];
  for (const observed of events) {
    const event = fitToSend(observed);
    // A second launch of the same command is news, though its value is not.
    const isLaunch = event?.kind === "commandRun" && !event.replayed;
    if (!event || (!isLaunch && equal(latest[event.kind], event))) continue;
    latest[event.kind] = isLaunch ? { ...event, replayed: true } : event;
    news.push(event);
  }
  if (news.length === 0) return { framer, frame: null };
  const next = { ...framer, latest };
  if (news.length > FRAME_EVENTS_MAX) return frameSnapshot(next);
  return { framer: advanced(next), frame: { ...head(next), phase: "delta", events: news } };
}

/** For the start of a run, and whenever the fold asks. */
export function frameSnapshot(framer: Framer): Framed {
  const events = Object.values(framer.latest);
  return { framer: advanced(framer), frame: { ...head(framer), phase: "snapshot", events } };
}

/** Says that frames were dropped, so that the fold need not wait for the next one to find out. */
export function frameGap(framer: Framer): Framed {
  return { framer: advanced(framer), frame: { ...head(framer), phase: "gap" } };
}

/** May be made again, as the answer to a request for a snapshot of a terminal that has ended. */
export function frameEnd(framer: Framer, reason: TerminalEnd, origin?: string): Framed {
  const ending = { events: Object.values(framer.latest), reason, ...(origin && { origin }) };
  return { framer: advanced(framer), frame: { ...head(framer), phase: "end", ...ending } };
}

function fitToSend(event: TerminalEvent): TerminalEvent | null {
  // The fold keeps its last agent on "unknown". So must snapshots, for a fold that missed it.
  if (event.kind === "agent" && event.agent === "unknown") return null;
  if (event.kind !== "commandRun") return event;
  const command = recogniseAgentCommand(event.command)?.line;
  return command === undefined ? null : { ...event, command };
}

function head({ run, seq }: Framer): Pick<TerminalFrame, "v" | "run" | "seq"> {
  return { v: TERMINAL_FORMAT_VERSION, run, seq: seq + 1 };
}

function advanced(framer: Framer): Framer {
  return { ...framer, seq: framer.seq + 1 };
}

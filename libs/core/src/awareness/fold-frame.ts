import type {
  FrameCursor,
  TerminalEnd,
  TerminalEvent,
  TerminalFrame,
  TerminalState,
} from "@bestir/protocol";
import { recogniseAgentCommand } from "./agent-command.ts";
import { foldEvent, initialTerminalState } from "./fold-event.ts";
import type { RecentTouch } from "./recent.ts";

/** When the fold took a frame in, and where the frame lies in its stream. */
export type FrameIntake = Pick<FrameCursor, "streamCreated" | "streamSeq"> & { at: number };

export type FrameResult = {
  /**
   * The state that was given, itself, when the frame had been folded before. It stays undefined
   * until a frame names the terminal's folder.
   */
  state: TerminalState | undefined;
  /** Raised by every new frame until a snapshot comes, so a lost request is made again. */
  needsSnapshot: boolean;
  touches: RecentTouch[];
};

/** The one way that a frame, from this host or any other, becomes state. */
export function foldFrame(
  current: TerminalState | undefined,
  frame: TerminalFrame,
  intake: FrameIntake,
): FrameResult {
  if (current && wasFolded(current.cursor, frame, intake)) {
    return { state: current, needsSnapshot: false, touches: [] };
  }
  const events = frame.phase === "gap" ? [] : frame.events;
  const origin = frame.phase === "end" ? frame.origin : undefined;
  const cwd = events.find((event) => event.kind === "cwd")?.cwd ?? origin;
  const before = current ?? (cwd === undefined ? undefined : initialTerminalState(cwd));
  if (!before) return { state: undefined, needsSnapshot: frame.phase !== "end", touches: [] };

  const { at, streamCreated, streamSeq } = intake;
  const sameRun = before.cursor?.run === frame.run;
  let state: TerminalState = {
    ...before,
    state: stateAfter(before, frame),
    cursor: { ...before.cursor, run: frame.run, seq: frame.seq, streamCreated, streamSeq },
    runStartedAt: (sameRun ? before.runStartedAt : null) ?? at,
  };
  const live = frame.phase === "delta";
  const touches: RecentTouch[] = [];
  // A delta that follows a hole is still newer than anything stored, so it is folded too.
  for (const event of events) {
    touches.push(...touchesOf(state, event, live));
    state = foldEvent(state, event, { live, at });
  }
  if (frame.phase === "end") state = endTerminal(state, frame.reason);
  return { state, needsSnapshot: state.state === "unknown", touches };
}

/** Nothing runs in a terminal that has ended. `lastAgent` stays, for a restore to resume. */
function endTerminal(state: TerminalState, reason: TerminalEnd): TerminalState {
  const { agent, foreground } = state.snapshot;
  if (state.state === reason && agent === null && foreground === null) return state;
  return {
    ...state,
    state: reason,
    snapshot: { ...state.snapshot, agent: null, foreground: null },
  };
}

/** The stream's order catches a redelivery, and the run's catches a frame published twice. */
function wasFolded(cursor: FrameCursor | null, frame: TerminalFrame, intake: FrameIntake): boolean {
  if (cursor === null) return false;
  const redelivered =
    cursor.streamCreated === intake.streamCreated && intake.streamSeq <= cursor.streamSeq;
  return redelivered || (cursor.run === frame.run && frame.seq <= cursor.seq);
}

function stateAfter(before: TerminalState, frame: TerminalFrame): TerminalState["state"] {
  switch (frame.phase) {
    case "snapshot":
      return "active";
    case "end":
      return frame.reason;
    case "gap":
      return "unknown";
    case "delta": {
      const follows = before.cursor?.run === frame.run && before.cursor.seq + 1 === frame.seq;
      return follows && before.state === "active" ? "active" : "unknown";
    }
  }
}

function touchesOf(state: TerminalState, event: TerminalEvent, live: boolean): RecentTouch[] {
  if (event.kind === "commandRun" && live && !event.replayed) {
    const command = recogniseAgentCommand(event.command)?.line;
    return command === undefined ? [] : [{ kind: "agent", command }];
  }
  if (event.kind === "git" && event.git) {
    // Finding a terminal where it was left is not a visit, and must not reorder the list.
    const { mainRepoRoot, repoName, repoRoot, branch } = event.git;
    const known = state.snapshot.git;
    const moved = known?.repoRoot !== repoRoot || (live && known.branch !== branch);
    return moved ? [{ kind: "repo", root: mainRepoRoot, name: repoName }] : [];
  }
  return [];
}

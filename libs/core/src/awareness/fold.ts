import {
  type AgentIdentity,
  type AgentInfo,
  type FrameCursor,
  TERMINAL_FORMAT_VERSION,
  type TerminalEnd,
  type TerminalEvent,
  type TerminalFrame,
  type TerminalSnapshot,
  type TerminalState,
} from "@bestir/protocol";
import equal from "fast-deep-equal";
import { recogniseAgentCommand } from "./agent-command.ts";
import type { RecentTouch } from "./recent.ts";

/** Recency is kept on disk, and a working agent changes several times a second. */
export const RECENCY_THROTTLE_MS = 60_000;

/** When the fold took a frame in, and where the frame lies in its stream. */
export type FrameIntake = Pick<FrameCursor, "streamCreated" | "streamSeq"> & { at: number };

export type FrameResult = {
  /**
   * The state that was given, itself, when the frame had been folded before. It stays undefined
   * until a frame names the terminal's folder.
   */
  state: TerminalState | undefined;
  touches: RecentTouch[];
};

/** The one way that a frame, from this host or any other, becomes state. */
export function foldFrame(
  current: TerminalState | undefined,
  frame: TerminalFrame,
  intake: FrameIntake,
): FrameResult {
  if (current && wasFolded(current.cursor, frame, intake)) {
    return { state: current, touches: [] };
  }
  const events = frame.phase === "gap" ? [] : frame.events;
  const origin = frame.phase === "end" ? frame.origin : undefined;
  const cwd = events.find((event) => event.kind === "cwd")?.cwd ?? origin;
  const before = current ?? (cwd === undefined ? undefined : initialTerminalState(cwd));
  if (!before) return { state: undefined, touches: [] };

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
  return { state, touches };
}

/** Whether the producer is to be asked for a snapshot, once `last` is folded. It stays so until one comes. */
export function needsSnapshot(state: TerminalState | undefined, last?: TerminalFrame): boolean {
  return state ? state.state === "unknown" : last?.phase !== "end";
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

export type FoldContext = {
  /** True for a delta. A snapshot only sees again what was already so. */
  live: boolean;
  /** The fold's clock. */
  at: number;
};

/** A terminal of which nothing is known but its folder. */
function initialTerminalState(cwd: string): TerminalState {
  return {
    v: TERMINAL_FORMAT_VERSION,
    state: "unknown",
    snapshot: { cwd, git: null, pr: { kind: "pending" }, agent: null, foreground: null },
    memory: { lastActivityAt: null },
    lastAgent: null,
    cursor: null,
    runStartedAt: null,
  };
}

/** Gives back `state` itself when the event changes nothing. */
export function foldEvent(
  state: TerminalState,
  event: TerminalEvent,
  context: FoldContext,
): TerminalState {
  switch (event.kind) {
    case "cwd":
      return withSnapshot(state, { ...state.snapshot, cwd: event.cwd });
    case "git": {
      const { gitError: _replaced, ...rest } = state.snapshot;
      const error = event.error && { gitError: event.error };
      return withSnapshot(state, { ...rest, git: event.git, ...error });
    }
    case "pr":
      return withSnapshot(state, { ...state.snapshot, pr: event.pr });
    case "foreground":
      return withSnapshot(state, { ...state.snapshot, foreground: event.foreground });
    case "agent":
      return event.agent === "unknown" ? state : withAgent(state, event.agent.value, context);
    case "commandRun":
      return withCommand(state, event.command);
  }
}

function withSnapshot(state: TerminalState, snapshot: TerminalSnapshot): TerminalState {
  return equal(state.snapshot, snapshot) ? state : { ...state, snapshot };
}

/** Recognised here too, so that a careless producer cannot put a prompt or a secret on disk. */
function withCommand(state: TerminalState, typed: string): TerminalState {
  const line = recogniseAgentCommand(typed)?.line;
  if (line === undefined || line === state.memory.lastAgentCommand) return state;
  return { ...state, memory: { ...state.memory, lastAgentCommand: line } };
}

function withAgent(
  state: TerminalState,
  agent: AgentInfo | null,
  context: FoldContext,
): TerminalState {
  const lastAgent = agent && identityOf(agent, state.lastAgent);
  if (equal(state.snapshot.agent, agent) && equal(state.lastAgent, lastAgent)) return state;
  const active = context.live && isActivity(state, agent, context.at);
  // Two folds may disagree about the time, and recency must not run backwards between them.
  const lastActivityAt = Math.max(context.at, state.memory.lastActivityAt ?? context.at);
  return {
    ...state,
    snapshot: { ...state.snapshot, agent },
    memory: active ? { ...state.memory, lastActivityAt } : state.memory,
    lastAgent,
  };
}

function identityOf(agent: AgentInfo, known: AgentIdentity | null): AgentIdentity {
  const { blank: _blank, homeVariables: _home, ...kept } = (sameAgent(known, agent) && known) || {};
  const { kind, sessionId, cwd, blank, homeVariables } = agent;
  return {
    ...kept,
    kind,
    sessionId,
    ...(cwd && { cwd }),
    ...(blank && { blank }),
    ...(homeVariables && { homeVariables }),
  };
}

function isActivity(state: TerminalState, agent: AgentInfo | null, at: number): boolean {
  // Differing from only one of the two is an adoption: the remembered agent found again, or found
  // to have gone while nobody watched.
  if (!sameAgent(state.snapshot.agent, agent)) return !sameAgent(state.lastAgent, agent);
  if (agent === null) return false;
  // A new run reads its agent in several steps, which say nothing of when that last worked.
  const since = Math.max(state.memory.lastActivityAt ?? 0, state.runStartedAt ?? at);
  return at - since >= RECENCY_THROTTLE_MS;
}

function sameAgent(a: AgentIdentity | null, b: AgentIdentity | null): boolean {
  return a?.kind === b?.kind && a?.sessionId === b?.sessionId;
}

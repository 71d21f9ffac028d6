import {
  type AgentIdentity,
  type AgentInfo,
  TERMINAL_FORMAT_VERSION,
  type TerminalEvent,
  type TerminalSnapshot,
  type TerminalState,
} from "@bestir/protocol";
import equal from "fast-deep-equal";
import { recogniseAgentCommand } from "./agent-command.ts";

/** Recency is kept on disk, and a working agent changes several times a second. */
export const RECENCY_THROTTLE_MS = 60_000;

export type FoldContext = {
  /** True for a delta. A snapshot only sees again what was already so. */
  live: boolean;
  /** The fold's clock. */
  at: number;
};

/** A terminal of which nothing is known but its folder. */
export function initialTerminalState(cwd: string): TerminalState {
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

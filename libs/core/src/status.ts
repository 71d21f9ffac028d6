import type { AgentInfo, Known, SessionStatus } from "@bestir/protocol";
import type { Session } from "./ledger.ts";
import {
  currentLaunch,
  isCommand,
  isUnanswered,
  latestItem,
  liveChildren,
  nextItem,
  openAttempt,
  queuedWakes,
  standingBlock,
} from "./session.ts";

/** What the fold knows of the agent in a session's terminal. */
export type AgentSighting = Known<AgentInfo | null>;

/**
 * The one answer to "what is this session doing?". `agent` matters only while the session has a
 * process, and is "unknown" when its host is silent.
 */
export function statusOf(session: Session, agent: AgentSighting): SessionStatus {
  const { outcome } = latestItem(session);
  if (outcome !== null) return outcome.kind;
  if (standingBlock(session) !== null) return "blocked";

  const launch = currentLaunch(session);
  if (launch === null) {
    return nextItem(session) === null ? restingStatus(session) : "queued";
  }
  if (agent === "unknown") return "unknown";
  if (agent.value?.state === "awaiting_user") return "blocked";
  if (launch.attempt.result === null) return "starting";

  if (isCommand(session) || openAttempt(session) !== null) return "working";
  switch (agent.value?.state) {
    case undefined:
      return isUnanswered(session) ? "working" : "unknown";
    case "thinking":
    case "tool_use":
      return "working";
    case "running_background":
      return "waiting";
    case "waiting":
      return nextItem(session) === null ? restingStatus(session) : "queued";
  }
}

function restingStatus(session: Session): SessionStatus {
  return liveChildren(session).length > 0 || queuedWakes(session).length > 0 ? "waiting" : "idle";
}

import { type AgentInfo, type Known, OutcomeKind, type SessionStatus } from "@bestir/protocol";
import type { Session } from "../ledger/state.ts";
import { undecidedParts } from "./approvals.ts";
import {
  currentLaunch,
  isAbout,
  isCommand,
  isPlan,
  isPulled,
  isUnanswered,
  latestItem,
  nextItem,
  openAttempt,
  openItem,
  standingBlock,
} from "./session.ts";
import { isWaiting } from "./waiting.ts";

/** What the fold knows of the agent in a session's terminal. */
export type KnownAgent = Known<AgentInfo | null>;

/**
 * The one answer to "what is this session doing?". `agent` matters only while the session has a
 * process, and is "unknown" when its host is silent.
 */
export function statusOf(session: Session, agent: KnownAgent): SessionStatus {
  const { outcome } = latestItem(session);
  if (outcome !== null) return outcome.kind;
  const block = standingBlock(session);
  if (block !== null) return isAbout(block, "illegible") ? "unknown" : "blocked";
  if (undecidedParts(session).length > 0) return "blocked";

  if (isPlan(session)) return "waiting";
  if (isPulled(session)) {
    if (openItem(session) === null) return openAttempt(session) === null ? "queued" : "starting";
    return isWaiting(session) ? "waiting" : "working";
  }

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
  return isWaiting(session) ? "waiting" : "idle";
}

/** Whether a follow-up would have to wait. An agent whose state is unknown counts as busy. */
export function isBusy(session: Session, agent: KnownAgent): boolean {
  if (nextItem(session) !== null || openAttempt(session) !== null) return true;
  if (isPulled(session)) return statusOf(session, agent) === "working";
  if (currentLaunch(session) === null) return false;
  const state = agent === "unknown" ? undefined : agent.value?.state;
  return state !== "waiting" && state !== "running_background";
}

export function hasOutcome(status: SessionStatus): boolean {
  return OutcomeKind.safeParse(status).success;
}

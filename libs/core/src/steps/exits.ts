import type { LimitName } from "@bestir/protocol";
import type { Session } from "../ledger/state.ts";
import { abortAtLimit, awakeMs } from "../limits/limits.ts";
import { textOf, undecidedParts } from "../sessions/approvals.ts";
import {
  currentLaunch,
  finalReports,
  isCommand,
  nextItem,
  openAttempt,
  openItem,
  standingBlock,
} from "../sessions/session.ts";
import { isWaiting } from "../sessions/waiting.ts";
import { oneLine, spanOf } from "../text.ts";
import { noticeKind } from "../wakes/notices.ts";
import type { ObservedState } from "./observed-state.ts";
import { record, rest, type Step } from "./step.ts";

const NEED_LENGTH_MAX = 400;
const RESUME = "`bestir send` resumes it.";

/** `step`, or an abort in its place if the session has reached a limit on time or on nudges. */
export function withinExits(session: Session, observed: ObservedState, step: Step): Step {
  if ("messages" in step) return pastNudgeCeiling(session, step.messages, observed.now) ?? step;
  if (step.do !== "rest" && step.do !== "watch") return step;
  const timer = observed.terminal?.viewers
    ? null
    : (blockedGrace(session) ?? idleLimit(session, observed));
  if (timer === null) return step;

  // Both the instant and the limit are stored, so a restart resets nothing.
  const leftMs = timer.limitMs - awakeMs(timer.since, observed.now, observed.sleeps);
  if (leftMs <= 0) return end(session, timer.limit, timer.text, observed.now) ?? step;
  return step.do === "rest" ? rest(Math.min(step.forMs ?? Infinity, leftMs)) : step;
}

interface Timer {
  readonly limit: LimitName;
  readonly since: number;
  readonly limitMs: number;
  readonly text: string;
}

function blockedGrace(session: Session): Timer | null {
  const [part] = undecidedParts(session);
  const block =
    standingBlock(session) ?? (part && { at: part.approval.entry.at, text: textOf(part) });
  if (block === undefined) return null;
  const { blockedMs: limitMs } = session.spec.exits;
  const text = `It was blocked for its whole grace of ${spanOf(limitMs)}. ${RESUME} It needed: ${oneLine(block.text, NEED_LENGTH_MAX)}`;
  return { limit: "blocked", since: block.at, limitMs, text };
}

function idleLimit(session: Session, { agent, now }: ObservedState): Timer | null {
  const item = openItem(session);
  const exit = session.launch?.exit;
  const atRest = currentLaunch(session) !== null && agent?.state === "waiting";
  const restingSince = atRest ? agent.since : (exit?.restingSince ?? exit?.at);
  if (item === null || restingSince === undefined || isCommand(session)) return null;
  if (nextItem(session) !== null || openAttempt(session) !== null) return null;
  if (isWaiting(session) || finalReports(item).length > 0) return null;

  // It was waiting, not idle, until its last wake was minted, even if that wake was suppressed.
  const lastNewsAt = session.wake?.at ?? 0;
  const since = Math.max(restingSince, lastNewsAt <= now ? lastNewsAt : 0);
  const { idleMs: limitMs } = session.spec.exits;
  return {
    limit: "idle",
    since,
    limitMs,
    text: `It was idle for its limit of ${spanOf(limitMs)}. ${RESUME}`,
  };
}

function isNudge(message: string): boolean {
  const kind = noticeKind(message);
  return kind !== null && kind !== "resume" && kind !== "reset";
}

/** Only nudges in a row count. An item or a wake in between is real news, and starts the count again. */
function pastNudgeCeiling(session: Session, messages: string[], now: number): Step | null {
  if (!messages.every(isNudge)) return null;
  const heard = session.attempts.flatMap(({ entry, result }) =>
    result?.type === "receipt" ? [entry.messages] : [],
  );
  const lastNews = heard.findLastIndex((turn) => turn.some((id) => noticeKind(id) === null));
  const nudges = heard.slice(lastNews + 1).filter((turn) => turn.some(isNudge)).length;
  if (nudges < session.spec.exits.nudges) return null;
  const text = `It stopped without a report, and has had its limit of ${nudges} nudges in a row. ${RESUME}`;
  return end(session, "nudges", text, now);
}

function end(session: Session, limit: LimitName, text: string, now: number): Step | null {
  const abort = abortAtLimit(session, limit, text, now);
  return abort && record(abort);
}

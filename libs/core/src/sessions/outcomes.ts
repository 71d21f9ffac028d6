import type {
  AbortEntry,
  CheckResult,
  DispatchEntry,
  OutcomeEntry,
  ReportEntry,
  VerdictEntry,
} from "@bestir/protocol";
import { evidenceOf, failuresIn, leftOutNote, resultsFor, verdictOf } from "../checks/results.ts";
import { lastLandingOf, withdrawnDone } from "../landing/withdrawn.ts";
import { headerFor, type Item, type Placed, type Session } from "../ledger/state.ts";
import { retryAfter } from "../plans/retries.ts";
import { listOf } from "../text.ts";
import {
  type FinalReport,
  finalReports,
  isAborted,
  isCommand,
  isDelivered,
  isPulled,
  isSilent,
  latestItem,
  nameOf,
  wakeState,
} from "./session.ts";
import { childrenOwing, itemsOwed } from "./waiting.ts";

/** A failed item may get another try in place of an outcome, and one that only lands needs a `done`. */
type Ruling = OutcomeEntry | VerdictEntry | DispatchEntry | ReportEntry;
type Result = Pick<OutcomeEntry, "kind" | "text" | "evidence" | "limit">;

/** `unsettled` is a `done` that cannot be decided yet. Later reports wait behind it. */
type Acceptance = { is: "accepted" } | { is: "unsettled" } | { is: "refused"; reason: string };
type Judgement =
  Exclude<Acceptance, { is: "accepted" }> | { is: "decided"; result: Result; isLast?: boolean };

/**
 * The next outcome or verdict that the session's log calls for, or null. This is the one place
 * where an item is decided. It goes by the order of the log, so routers that race agree.
 */
export function nextRuling(session: Session, at: number): Ruling | null {
  for (const item of session.backlog.undecided) {
    const ruling = rulingOn(session, item, at);
    if (ruling !== null) return ruling;
  }
  return null;
}

function rulingOn(session: Session, item: Item, at: number): Ruling | null {
  const header = headerFor(session, at, item);
  const abort = isAborted(session, item) ? session.abort : null;
  const next = session.items[item.position + 1];
  if (next?.dispatch.afresh !== undefined) {
    const text = next.dispatch.afresh.lastEnding;
    return { ...header, type: "outcome", kind: "superseded", text, cause: next.id };
  }
  if (item.dispatch.landsOnly && item.reports.length === 0) {
    const text = item.previous?.outcome?.text ?? "";
    return { ...header, type: "report", id: `land-${item.id}`, kind: "done", text, by: "runner" };
  }

  let unsettled = false;
  for (const report of finalReports(item)) {
    const { id, exitCode } = report;
    // What a process says, or exits with, once it is being aborted decides nothing.
    if (item.abortedAt !== null && item.abortedAt < report.seq) break;
    // An abort suppresses the children's results, which must not make them count as heard.
    if (report.kind === "done" && !report.detach && hadChildAtWork(session, item, report)) continue;
    // Only a watchdog may overtake a `done` that is yet to be decided.
    if (unsettled && report.by !== "runner") continue;
    const judgement = judge(session, item, report);
    unsettled ||= judgement.is === "unsettled";
    if (judgement.is === "unsettled") continue;
    if (judgement.is === "refused") {
      return { ...header, type: "verdict", report: id, result: "fail", reason: judgement.reason };
    }
    const { kind, text } = judgement.result;
    const mayRetry = kind === "failed" && abort === null && !judgement.isLast;
    const retry = mayRetry ? retryAfter(session, item, text, at) : null;
    return retry ?? { ...header, type: "outcome", ...judgement.result, cause: id, exitCode };
  }

  // Work that lands as it is aborted is done. Force is for a host that will never say.
  if (abort !== null && !abort.force && withdrawnDone(session) !== null) return null;
  // One abort is one piece of news, however many follow-ups were queued behind the open item.
  if (abort !== null && item === session.items.findLast((one) => isAborted(session, one))) {
    const { text: how, ...result } = resultOfAbort(session, item, abort);
    const landing = lastLandingOf(item);
    const text = landing?.stopped ? `${how} ${landing.output}`.trimEnd() : how;
    return { ...header, type: "outcome", ...result, text, cause: abort.id };
  }
  const successor = session.items
    .slice(item.position + 1)
    .find((later) => isDelivered(session, later.id) || later.outcome !== null);
  if (successor === undefined) return null;
  return { ...header, type: "outcome", kind: "superseded", text: "", cause: successor.id };
}

/** Whether the item was aborted while a child from before the report had yet to finish. */
function hadChildAtWork(session: Session, { abortedAt }: Item, report: FinalReport): boolean {
  if (abortedAt === null) return false;
  const wasAtWork = ({ dispatch, outcome }: Item): boolean =>
    dispatch.seq < report.seq && (outcome?.seq ?? Infinity) > abortedAt;
  return session.children.some((child) => itemsOwed(session, child).some(wasAtWork));
}

function resultOfAbort(session: Session, item: Item, abort: AbortEntry): Result {
  if (abort.successor !== undefined) {
    return { kind: "superseded", text: `Superseded by session ${abort.successor}.` };
  }
  if (abort.reached !== undefined) {
    // An agent that was started for a person to talk to, and left, had no task to fail.
    const abandoned = abort.reached.limit === "idle" && isSilent(session, [item.id]);
    return { kind: abandoned ? "skipped" : "failed", ...abort.reached };
  }
  const by = abort.from === null ? "a person" : `session ${abort.from}`;
  return { kind: "aborted", text: `Aborted by ${abort.halt ? "`bestir halt stop`" : by}.` };
}

/** A `done` stands if the session had heard from its children, and its checks then pass. */
function judge(session: Session, item: Item, report: FinalReport): Judgement {
  const { kind, text, limit, exitCode } = report;
  if (kind !== "done") return { is: "decided", result: { kind, text, limit } };
  const heard = acceptanceOf(session, report);
  if (heard.is !== "accepted") return heard;

  const results = resultsFor(item, report.id);
  const verdict = verdictOf(results);
  if (verdict === "unknown") return { is: "unsettled" };
  if (verdict === "pass") {
    const evidence = evidenceOf(results, report.by === "runner" ? exitCode : undefined);
    return { is: "decided", result: { kind, text, evidence } };
  }
  const goesBack = goesBackIn(results);
  const tries = session.spec.exits.checkRetries - triesSpentBy(item);
  // A command has exited by now, and could mend nothing.
  if (!isCommand(session) && (goesBack === "freely" || (goesBack === undefined && tries > 0))) {
    const left = goesBack === "freely" ? "" : ` Tries left: ${tries}.`;
    const remedy = `Mend that and report done again, or report failed.${left}`;
    return { is: "refused", reason: `${failuresIn(results)}${leftOutNote(results)}\n\n${remedy}` };
  }
  const account = text === "" ? "" : `\n\nIt had reported done:\n${text}`;
  const failure = { kind: "failed", text: failuresIn(results) + account, limit: "checks" } as const;
  return { is: "decided", result: failure, isLast: goesBack === "never" };
}

function goesBackIn(results: readonly CheckResult[]): CheckResult["goesBack"] {
  return results.find(({ goesBack }) => goesBack !== undefined)?.goesBack;
}

/** The limit is for an author that goes round in circles alone, so a person's word starts the count again. */
function triesSpentBy({ verdicts, rounds }: Item): number {
  const sentBack = [...verdicts.keys()].flatMap((id) => rounds.get(id) ?? []);
  return (
    sentBack.length - 1 - sentBack.findLastIndex(({ results }) => goesBackIn(results) === "freely")
  );
}

export function hasHeardAll(session: Session, report: Placed<"report">): boolean {
  return acceptanceOf(session, report).is === "accepted";
}

/** No `done` is accepted from a session that had yet to hear a child or a message when it spoke. */
function acceptanceOf(session: Session, report: Placed<"report">): Acceptance {
  if (report.kind !== "done" || report.detach) return { is: "accepted" };
  const told = session.messages
    .filter(({ seq }) => seq < report.seq && report.by === "agent")
    .map(({ id }) => heardBefore(session, id, report.seq));
  if (told.includes("no")) {
    const reason =
      "Not done yet: you have just been told something. End your turn if it has not reached you, and report again once you have read it.";
    return { is: "refused", reason };
  }
  const childrenHeard = (how: "no" | "perhaps"): Session[] =>
    childrenOwing(
      session,
      (item) =>
        item.dispatch.seq <= report.seq && heardBefore(session, item.id, report.seq) === how,
      report.seq,
    );
  const unheard = childrenHeard("no");
  if (unheard.length === 0) {
    const isOpen = told.includes("perhaps") || childrenHeard("perhaps").length > 0;
    return { is: isOpen ? "unsettled" : "accepted" };
  }
  // A command that has exited cannot be told to wait, so its `done` waits for it.
  if (report.by === "runner") return { is: "unsettled" };
  const names = listOf(unheard.map(nameOf));
  return {
    is: "refused",
    reason: `Not done yet: you have not heard from ${names}. End your turn and you will be woken with the result, or \`bestir abort\` what you no longer need, or add --detach to leave it running unheard.`,
  };
}

/** An agent can answer a wake before the runner has stored the receipt. That is `perhaps`. */
function heardBefore(session: Session, source: string, seq: number): "yes" | "no" | "perhaps" {
  const wake = session.wakes.get(source);
  if (wake === undefined) return "no";
  const state = wakeState(session, wake);
  if (state === "suppressed" || state === "dead") return "yes";
  const attempt = session.deliveries.get(wake.id)?.attempt;
  if (!attempt || attempt.entry.seq > seq || attempt.result?.type === "miss") return "no";
  if (attempt.entry.inTurn && (attempt.answer?.seq ?? Infinity) > seq) return "no";
  return state === "queued" ? "perhaps" : "yes";
}

/** Why a report that is about to be stored would be of no use, or null if it may be stored. */
export function refusalOf(session: Session, report: ReportEntry): string | null {
  const item = session.itemsById.get(report.item);
  if (item === undefined) return `Session ${session.id} has no item ${report.item}.`;
  if (item.outcome !== null) {
    const queued = latestItem(session).outcome === null;
    const remedy = queued ? "End your turn to get the next one." : "There is nothing to report on.";
    return `This item is ${item.outcome.kind} already, and its first outcome stands. ${remedy}`;
  }
  const judgement = acceptanceOf(session, { ...report, seq: Number.POSITIVE_INFINITY });
  if (judgement.is === "unsettled" && isPulled(session)) {
    return `Acknowledge what you were handed first: bestir next --ack ${session.attempts.length}`;
  }
  return judgement.is === "refused" ? judgement.reason : null;
}

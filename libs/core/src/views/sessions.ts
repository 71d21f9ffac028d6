import type {
  ItemView,
  OutcomeEntry,
  OutcomeView,
  SessionDetail,
  SessionView,
  Wake,
  WakeView,
} from "@bestir/protocol";
import { describeResult, latestResults, resultsFor } from "../checks/results.ts";
import { landedOf, targetName, targetOf, worktreeOf } from "../landing/gate.ts";
import { pullRequestOf } from "../landing/pull-request.ts";
import { landingOf } from "../landing/queue.ts";
import { withdrawnDone } from "../landing/withdrawn.ts";
import type { Item, Session } from "../ledger/state.ts";
import { deadlineOf } from "../limits/limits.ts";
import { unmetDependencies } from "../plans/dependencies.ts";
import { textOf, undecidedParts } from "../sessions/approvals.ts";
import { openQuestions } from "../sessions/questions.ts";
import {
  currentLaunch,
  deadWakes,
  deliveryState,
  hasEnded,
  hasProcesses,
  isCommand,
  isDelivered,
  latestItem,
  standingBlock,
  standingFault,
  uncheckedDone,
  wakeState,
} from "../sessions/session.ts";
import { type KnownAgent, statusOf } from "../sessions/status.ts";
import { armedWaits, liveChildren } from "../sessions/waiting.ts";
import { dialogNotice } from "../steps/dialogs.ts";
import { excerpt, listOf, oneLine } from "../text.ts";
import { describeWait, waitView } from "../waits/waits.ts";

const SUMMARY_LENGTH_MAX = 200;
const QUEUE_LENGTH_MAX = 100;
const ITEM_TEXT_LENGTH_MAX = 1_000;
const ITEMS_SHOWN_MAX = 20;
const CHILDREN_SHOWN_MAX = 500;
const DEPENDENCIES_LISTED_MAX = 20;
const AWAITED_LENGTH_MAX = 200;

export function sessionView(session: Session, knownAgent: KnownAgent): SessionView {
  const launch = currentLaunch(session);
  const agent = launch === null || knownAgent === "unknown" ? null : knownAgent.value;
  const { name, parent, cwd, worktree } = session.spec;
  const landing = landingOf(session);
  return {
    id: session.id,
    name,
    status: statusOf(session, knownAgent),
    parent,
    host: session.host,
    terminal: launch?.terminal ?? null,
    pid: launch?.pid ?? null,
    agentSessionId: agent?.sessionId ?? session.conversation,
    cwd,
    agent: session.spec.agent,
    summary: oneLine(summaryOf(session, agent?.dialog), SUMMARY_LENGTH_MAX),
    awaited: hasEnded(session) ? null : awaitedBy(session),
    worktreeBranch: worktree ? oneLine(worktree.branch, SUMMARY_LENGTH_MAX) : null,
    landed: landedOf(session),
    landing: landing && {
      queue: excerpt(landing.queue, QUEUE_LENGTH_MAX),
      order: landing.report.seq,
    },
    reviews: session.spec.reviews !== undefined,
    after: session.spec.after?.slice(0, DEPENDENCIES_LISTED_MAX) ?? [],
    createdAt: session.first.dispatch.at,
    lastActivityAt: lastActivityOf(session),
    deadWakes: deadWakes(session).length,
  };
}

function summaryOf(session: Session, dialog: string | undefined): string {
  const { outcome, dispatch } = latestItem(session);
  // A command has its say in its last line.
  const conclusion = isCommand(session) ? outcome?.text.split("\n").at(-1) : outcome?.text;
  const holdUp =
    outcome === null
      ? (standingBlock(session)?.text ??
        approvalNotice(session) ??
        (dialog && dialogNotice(session, dialog)) ??
        awaitedOutside(session))
      : undefined;
  return conclusion || holdUp || /\S.*/.exec(dispatch.prompt ?? "")?.[0] || "";
}

function approvalNotice(session: Session): string | undefined {
  const [part] = undecidedParts(session);
  return part && `Asks (${part.id}): ${textOf(part)}`;
}

/** What a person would not guess from the status `waiting`. */
function awaitedOutside(session: Session): string | undefined {
  const [asked] = openQuestions(session);
  const [other] = unarmedWaits(session);
  return asked ? `Asks: ${asked.question.text}` : other && `Waiting for ${other}`;
}

export function sessionDetail(session: Session, knownAgent: KnownAgent): SessionDetail {
  const { outcome } = latestItem(session);
  const target = targetOf(latestItem(session));
  const pull = pullRequestOf(session);
  return {
    ...sessionView(session, knownAgent),
    args: session.spec.args,
    subscribe: session.spec.subscribe,
    outcome: outcome && outcomeView(outcome),
    waitingOn: liveChildren(session)
      .slice(0, CHILDREN_SHOWN_MAX)
      .map(({ id, spec }) => ({ id, name: spec.name })),
    waits: armedWaits(session).map(waitView),
    grant: session.spec.grant,
    exits: session.spec.exits,
    deadline: hasEnded(session) ? null : deadlineOf(session),
    maxTokens: session.spec.maxTokens ?? null,
    maxCostUsd: session.spec.maxCostUsd ?? null,
    warning: session.attempts.findLast(({ entry }) => entry.warning)?.entry.warning ?? null,
    worktree: worktreeOf(session) ?? null,
    after: session.spec.after?.slice(0, CHILDREN_SHOWN_MAX) ?? [],
    land: target && targetName(target),
    pullRequest: pull && { number: pull.number, url: pull.url },
    checks: latestResults(latestItem(session)),
    supersedes: session.spec.supersedes ?? null,
    supersededBy: session.successor?.id ?? null,
    hasProcesses: hasProcesses(session),
    items: session.items.slice(-ITEMS_SHOWN_MAX).map((item) => itemView(session, item)),
  };
}

function outcomeView({ kind, text, exitCode, evidence, limit, at }: OutcomeEntry): OutcomeView {
  return {
    kind,
    text,
    exitCode: exitCode ?? null,
    evidence: evidence ?? null,
    limit: limit ?? null,
    at,
  };
}

function itemView(session: Session, item: Item): ItemView {
  const { id, dispatch, reports, outcome } = item;
  const cut = (text: string): string => excerpt(text, ITEM_TEXT_LENGTH_MAX);
  const report = reports.at(-1);
  const delivery = deliveryState(session, id);
  return {
    id,
    from: dispatch.from,
    prompt: dispatch.prompt && cut(dispatch.prompt),
    // An item that was closed before its turn came is never sent.
    delivery: delivery === "queued" && outcome !== null ? "suppressed" : delivery,
    report: report === undefined ? null : { kind: report.kind, text: cut(report.text) },
    outcome: outcome && { ...outcomeView(outcome), text: cut(outcome.text) },
    checks: latestResults(item).map(({ check, output, ...finding }) => ({
      ...finding,
      check: excerpt(check, SUMMARY_LENGTH_MAX),
      output: excerpt(output, SUMMARY_LENGTH_MAX),
    })),
  };
}

export function wakeView(session: Session, wake: Wake): WakeView {
  const { id, source, kind, about, at } = wake;
  const delivery = session.deliveries.get(id);
  const delivered = isDelivered(session, id);
  const reason = wake.suppressed ?? (delivered ? null : delivery?.drop?.reason);
  return {
    id,
    session: session.id,
    source,
    kind,
    state: wakeState(session, wake),
    via: (delivered && delivery?.attempt?.entry.via) || null,
    sessionName: session.spec.name,
    about,
    reason: reason ? oneLine(reason, SUMMARY_LENGTH_MAX) : null,
    at,
  };
}

/** In one line, the children and the waits that the session has yet to hear of. */
export function awaitedBy(session: Session): string | null {
  const awaited = [
    ...[...unmetDependencies(session), ...liveChildren(session)].map(({ spec }) => spec.name),
    ...armedWaits(session).map(describeWait),
    ...unarmedWaits(session),
  ];
  return oneLine(listOf(awaited), AWAITED_LENGTH_MAX) || null;
}

/** What it waits for without having asked to: its checks, or the model's service. */
export function unarmedWaits(session: Session): string[] {
  const claim = uncheckedDone(session);
  const results = claim === null ? [] : resultsFor(claim.item, claim.report.id);
  const checks = results
    .filter(({ result }) => result === "unknown")
    .map((one) => `check ${describeResult(one)}`);
  if (!hasEnded(session) && withdrawnDone(session) !== null) {
    checks.push(`host ${session.host} to say whether its work has landed`);
  }
  const fault = standingFault(session);
  if (fault === null) return checks;
  const cause = fault.kind === "outage" ? "an outage of the model's service" : "a usage limit";
  return [
    ...checks,
    `the end of ${cause}, to be tried at ${new Date(fault.resumeAt).toISOString()}`,
  ];
}

/** When it was last given something, or said something. The end of its process does not count. */
export function lastActivityOf({ items, attempts, receipt }: Session): number {
  const ofItems = items.map(({ dispatch, reports, outcome }) =>
    Math.max(dispatch.at, reports.at(-1)?.at ?? 0, outcome?.at ?? 0),
  );
  // The turn that reported is often seen to be answered only after the report.
  const answeredAt = items.at(-1)?.outcome ? 0 : (attempts.at(-1)?.answer?.at ?? 0);
  return ofItems.reduce((a, b) => Math.max(a, b), Math.max(receipt?.at ?? 0, answeredAt));
}

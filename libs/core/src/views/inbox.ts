import {
  type InboxEntry,
  InboxKind,
  QUESTION_LENGTH_MAX,
  Refusal,
  type TerminalView,
} from "@bestir/protocol";
import { describeResult, isUnreadable, resultsFor } from "../checks/results.ts";
import { isLandingCheck } from "../landing/gate.ts";
import { PERSON, reviewDue, reviewId } from "../landing/review.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { resolveSession } from "../ledger/reference.ts";
import type { Session } from "../ledger/state.ts";
import { unmetDependencies } from "../plans/dependencies.ts";
import { approvalNeed, undecidedParts } from "../sessions/approvals.ts";
import { openQuestions } from "../sessions/questions.ts";
import {
  currentLaunch,
  deadWakes,
  hasEnded,
  isAbout,
  isCommand,
  isPlan,
  latestItem,
  nameOf,
  standingBlock,
  uncheckedDone,
  wakeState,
} from "../sessions/session.ts";
import { armedWaits, isDetached } from "../sessions/waiting.ts";
import { stoppedAt } from "../steps/dialogs.ts";
import { excerpt, labelOf, listOf } from "../text.ts";
import { describeWait } from "../waits/waits.ts";

type Need = Pick<InboxEntry, "id" | "kind" | "text" | "at" | "remedy" | "approval" | "note"> & {
  choices?: string[];
};

/** What a session needs a person for. It is derived, so an entry goes when its cause does. */
export function inboxOf(session: Session): InboxEntry[] {
  const { id, host, spec } = session;
  const terminal = currentLaunch(session)?.terminal ?? null;
  return [
    ...questions(session),
    ...review(session),
    ...undecidedParts(session).map(approvalNeed),
    ...block(session),
    ...held(session),
    ...unreadableChecks(session),
    ...heldUpWaits(session),
    ...undelivered(session),
    ...failure(session),
  ]
    .filter((need) => !session.dismissed.has(need.id))
    .map(({ choices = [], text, ...need }) => ({
      ...need,
      session: { id, name: spec.name },
      host,
      terminal,
      text: excerpt(text, QUESTION_LENGTH_MAX),
      choices,
    }));
}

function questions(session: Session): Need[] {
  return openQuestions(session).map(({ question, wait: { entry } }) => {
    const remedy = `bestir answer ${entry.id} ${question.choices.length > 0 ? "CHOICE" : "TEXT"}`;
    return { id: entry.id, kind: "question", at: entry.at, remedy, ...question };
  });
}

function review(session: Session): Need[] {
  const due = reviewDue(session);
  if (due?.reviewer !== PERSON) return [];
  const { commit, change, at } = due.submission;
  const id = reviewId(due.report.id);
  const text = `Review this. Answer "approve", or say what to change. For all of it: git diff ${change?.from.slice(0, 10)} ${commit.slice(0, 10)}\n${change?.diff}`;
  const remedy = `bestir answer ${id} approve, or bestir answer ${id} 'WHAT TO CHANGE'`;
  return [{ id, kind: "question", text, at, remedy }];
}

function held(session: Session): Need[] {
  if (hasEnded(session) || hasListener(session)) return [];
  const [failed] = unmetDependencies(session).filter(hasEnded);
  const outcome = failed && latestItem(failed).outcome;
  if (!outcome) return [];
  const text = `It comes after ${nameOf(failed)}, whose outcome is ${outcome.kind}. It starts when that is done.`;
  const remedy = `bestir send ${failed.id} TEXT, or bestir abort ${session.id}`;
  return [
    { id: `held-${outcome.seq}-${session.id}`, kind: "blocked", text, at: outcome.at, remedy },
  ];
}

/** A parent that has ended, or has detached the session, will never answer it. */
function hasListener(session: Session): boolean {
  const { parent } = session;
  if (session.spec.reviews !== undefined) return false;
  if (parent !== null && isPlan(parent)) return !hasEnded(parent) && hasListener(parent);
  return parent !== null && !hasEnded(parent) && !isDetached(parent, latestItem(session));
}

/** Whether a session above it has been or will be told how this item ended. */
function wasHeard({ parent, spec }: Session, item: string): boolean {
  if (parent === null) return false;
  if (spec.reviews !== undefined) return true;
  if (isPlan(parent) && parent.abort === null) return wasHeard(parent, latestItem(parent).id);
  const wake = parent.wakes.get(item);
  // A command waits for its children itself, and a spent budget is one failure for a whole tree.
  const limit = parent.abort?.reached?.limit;
  if (wake === undefined || isCommand(parent) || limit === "tokens" || limit === "cost")
    return true;
  return wakeState(parent, wake) !== "suppressed";
}

function block(session: Session): Need[] {
  const report = standingBlock(session);
  // What holds a plan up is in the inbox under the task.
  if (report === null || isPlan(session)) return [];
  const { id, text, at } = report;
  if (isAbout(report, "dialog")) {
    return [{ id, kind: "dialog", text, at, remedy: `bestir attach ${session.id}` }];
  }
  if (isAbout(report, "illegible"))
    return [{ id, kind: "blocked", text, at, remedy: "bestir doctor" }];
  if (hasListener(session) && !isAbout(report, "service")) return [];
  return [{ id, kind: "blocked", text, at, remedy: `bestir send ${session.id} TEXT` }];
}

/** Nothing that an agent can do settles these, and nobody is woken for them. */
function unreadableChecks(session: Session): Need[] {
  const claim = uncheckedDone(session);
  if (claim === null) return [];
  const { id, at } = claim.report;
  const stuck = resultsFor(claim.item, id).filter(isUnreadable);
  if (stuck.length === 0) return [];
  const text = stuck
    .map(
      (one) =>
        `${isLandingCheck(one.check) ? "Cannot land" : "Cannot tell"}: ${describeResult(one)}\n${one.output}`,
    )
    .join("\n");
  return [{ id: `${id}-checks`, kind: "blocked", text, at, remedy: `bestir show ${session.id}` }];
}

function heldUpWaits(session: Session): Need[] {
  return armedWaits(session).flatMap((wait): Need[] => {
    if (!wait.holdUp?.needsPerson) return [];
    const { at, number } = wait.holdUp;
    const [id, text] = [`${wait.entry.id}-${number}`, `It is waiting for ${describeWait(wait)}.`];
    return [{ id, kind: "blocked", text, at, remedy: `bestir why ${session.id}` }];
  });
}

function undelivered(session: Session): Need[] {
  return deadWakes(session).map(({ id, kind, about, at }) => {
    const { drop, attempt } = session.deliveries.get(id) ?? {};
    return {
      // A wake that is retried can die again, and then needs a new entry.
      id: `${id}-${attempt?.entry.attempt ?? 0}`,
      kind: "dead-wake",
      text: `A wake (${kind}) about ${labelOf(about.name, about.id)} was not delivered: ${drop?.reason}`,
      at: drop?.at ?? at,
      remedy: `bestir wakes retry ${id}`,
    };
  });
}

function failure(session: Session): Need[] {
  const { id, dispatch, outcome } = latestItem(session);
  const superseded = (session.successor?.first.dispatch.seq ?? 0) > dispatch.seq;
  if (outcome?.kind !== "failed" || wasHeard(session, id) || superseded) return [];
  if (isPlan(session) && outcome.limit === undefined) return [];
  const text =
    outcome.text || `It failed${outcome.exitCode ? ` with exit code ${outcome.exitCode}` : ""}.`;
  return [{ id, kind: "failure", text, at: outcome.at, remedy: `bestir show ${session.id}` }];
}

/** The dialog of an agent that a person started by hand. */
export function terminalInbox(view: TerminalView): InboxEntry[] {
  const { id, host, state, session, snapshot, memory } = view;
  const { agent, foreground } = snapshot;
  const dialog =
    agent?.state === "awaiting_user" ? (agent.dialog ?? "a question") : foreground?.dialog;
  if (session !== null || state !== "active" || dialog === undefined) return [];
  const at = memory.lastActivityAt ?? 0;
  return [
    {
      id: `${id}-${foreground?.pid ?? 0}-${Math.round(at).toString(36)}`,
      kind: "dialog",
      session: null,
      host,
      terminal: id,
      text: `${stoppedAt(dialog)}.`,
      choices: [],
      at,
      remedy: `bestir attach ${id}`,
    },
  ];
}

/** By kind, and within a kind the one that has waited longest first. */
export function byUrgency(a: InboxEntry, b: InboxEntry): number {
  return InboxKind.options.indexOf(a.kind) - InboxKind.options.indexOf(b.kind) || a.at - b.at;
}

/** The entries that an id, a unique prefix of one, or a session stands for, and whose they are. */
export function resolveDismissal(
  ledger: Ledger,
  reference: string,
): { session: Session; ids: string[] } {
  const sessions = [...ledger.sessions.values()];
  const before = sessions.find(({ dismissed }) => dismissed.has(reference));
  if (before !== undefined) return { session: before, ids: [reference] };

  const all = sessions.flatMap(inboxOf);
  const named = sessions.some(({ id, spec }) => id === reference || spec.name === reference);
  const exact = all.filter(({ id }) => id === reference);
  const byId = exact.length > 0 || named ? exact : all.filter(({ id }) => id.startsWith(reference));
  if (byId.length > 1) {
    throw new Refusal(`That could be ${listOf(byId.map(({ id }) => id))}. Use the whole id.`);
  }
  const session = resolveSession(ledger, byId[0]?.session?.id ?? reference, null);
  const entries = byId.length > 0 ? byId : inboxOf(session);
  const [open] = entries;
  const ids = entries.flatMap(({ id, kind }) =>
    kind === "question" || kind === "dialog" ? [] : id,
  );
  if (ids.length > 0 || open === undefined) return { session, ids };
  throw new Refusal(`An agent is waiting on that ${open.kind}. Use \`${open.remedy}\`.`);
}

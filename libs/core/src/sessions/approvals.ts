// What an agent has stopped to ask through its own interface, and how a person decides it.
import {
  type AskedApproval,
  type Decision,
  type DecisionEntry,
  type InboxEntry,
  QUESTION_LENGTH_MAX,
  type QuestionView,
  Refusal,
} from "@bestir/protocol";
import type { Ledger } from "../ledger/ledger.ts";
import { type Approval, headerFor, type Session } from "../ledger/state.ts";
import { deadlineOf } from "../limits/limits.ts";
import { excerpt, listOf, oneLine, spanOf } from "../text.ts";
import { namedChoice } from "./questions.ts";
import { currentLaunch, nameOf } from "./session.ts";

const RECAP_LENGTH_MAX = 100;
/** Room in an inbox entry for the lines that Bestir adds. */
const NOTES_LENGTH_MAX = 800;

const CHOICES = {
  permission: ["allow", "allow-session", "deny"],
  plan: ["allow", "deny"],
} as const;
const SYNONYMS: Readonly<Record<string, string>> = { yes: "allow", approve: "allow", no: "deny" };

/** One part of an approval, which is what a person sees and answers. */
export interface Part {
  readonly id: string;
  readonly session: Session;
  readonly approval: Approval;
  readonly index: number;
}

export function partsOf(session: Session, approval: Approval): Part[] {
  const { id, parts } = approval.entry;
  return parts.map((_, index) => ({
    id: parts.length === 1 ? id : `${id}-${index + 1}`,
    session,
    approval,
    index,
  }));
}

/** Those that the session's process still waits on, oldest first. */
export function openApprovals(session: Session): Approval[] {
  return [...(currentLaunch(session)?.approvals ?? [])];
}

/** What the agent is to be told, or null while a part is undecided. One denial speaks for all. */
export function decisionsOf({ entry, decisions }: Approval): DecisionEntry[] | null {
  const made = entry.parts.flatMap((_, index) => decisions.get(index) ?? []);
  const denial = made.find(({ choice }) => choice === "deny");
  if (denial !== undefined) return entry.parts.map(() => denial);
  return made.length === entry.parts.length ? made : null;
}

/** What a person has yet to decide for the session. */
export function undecidedParts(session: Session): Part[] {
  return openApprovals(session)
    .filter((approval) => decisionsOf(approval) === null)
    .flatMap((approval) => partsOf(session, approval))
    .filter(({ approval, index }) => !approval.decisions.has(index));
}

export function textOf({ approval, index }: Part): string {
  return approval.entry.parts[index]?.text ?? "";
}

function choicesOf({ approval: { entry }, index }: Part): readonly string[] {
  return entry.kind === "question" ? (entry.parts[index]?.options ?? []) : CHOICES[entry.kind];
}

export function remedyFor({ id, approval }: Part): string {
  const { kind } = approval.entry;
  if (kind === "question") return `bestir answer ${id} CHOICE, or other words`;
  return `bestir answer ${id} ${CHOICES[kind].join("|")} [--reason TEXT]`;
}

/** A cut is announced, since what is approved must not be hidden. */
export function approvalNeed(
  part: Part,
): Pick<InboxEntry, "id" | "kind" | "text" | "at" | "remedy" | "choices" | "approval" | "note"> {
  const { id, approval, session } = part;
  const { kind, widerScope, at } = approval.entry;
  const whole = textOf(part);
  const shown = excerpt(whole, QUESTION_LENGTH_MAX - NOTES_LENGTH_MAX);
  const { permissionMs } = session.spec.exits;
  const notes = [
    shown.length < whole.trim().length && `This is cut. \`bestir show ${id}\` has all of it.`,
    widerScope && `allow-session also allows: ${oneLine(widerScope, NOTES_LENGTH_MAX / 2)}`,
    permissionMs && `It is denied if nobody answers within ${spanOf(permissionMs)}.`,
  ].filter(Boolean);
  return {
    ...{ id, at, kind: "dialog", approval: kind, remedy: remedyFor(part) },
    text: [shown, notes.join("\n")].filter(Boolean).join("\n\n"),
    note: notes.join("\n") || undefined,
    choices: [...choicesOf(part)],
  };
}

/**
 * The part that an id or a unique prefix of one stands for, or null if the reference is to something
 * else. A session's name will do only for the very first thing that it asks, or it could reach one that was never shown.
 * A repeat of the request `answering` finds the part that it decided.
 */
export function resolveApproval(ledger: Ledger, reference: string, answering: string): Part | null {
  const sessions = [...ledger.sessions.values()];
  const allOf = (session: Session): Part[] =>
    session.approvals.flatMap((approval) => partsOf(session, approval));
  const named = sessions.filter(({ id, spec }) => id === reference || spec.name === reference);
  const repeated = named
    .flatMap(allOf)
    .find(({ approval, index }) => approval.decisions.get(index)?.request === answering);
  if (repeated !== undefined) return repeated;
  const open = named.flatMap(undecidedParts);
  const [first] = open;
  if (first !== undefined) {
    if (named.flatMap(allOf).length === 1 && named.flatMap(otherAskings).length === 0) return first;
    throw new Refusal(
      `${nameOf(first.session)} has asked more than one thing, so give the id of what you are answering, such as ${first.id}. \`bestir inbox\` shows each.`,
    );
  }
  const begins = (id: string): boolean => id.startsWith(reference);
  const matches = named.length > 0 ? [] : sessions.flatMap(allOf).filter(({ id }) => begins(id));
  const isShared = sessions.some((one) => [one.id, ...otherAskings(one)].some(begins));
  if (matches.length > 0 && isShared)
    throw new Refusal("That could be an approval or something else. Use the whole id.");
  if (matches.length < 2) return matches[0] ?? null;
  throw new Refusal(`That could be ${listOf(matches.map(({ id }) => id))}. Use the whole id.`);
}

/** The ids of the session's questions, and of its work that a person may be reviewing. */
function otherAskings({ waits, items }: Session): string[] {
  const questions = waits.filter(({ entry }) => entry.on.kind === "answer");
  const submissions = items.flatMap((item) => [...item.submissions.keys()]);
  return [...questions.map(({ entry }) => entry.id), ...submissions];
}

/** A person's decision, to be stored. Throws a `Refusal` for words that are none. */
export function decisionEntry(
  part: Part,
  answer: { text: string; reason?: string | undefined; request: string },
  at: number,
): DecisionEntry {
  const { session, approval, index } = part;
  const decision = decisionIn(part, answer.text, answer.reason);
  if (answer.reason !== undefined && decision.choice !== "deny") refuseReason();
  const about = { type: "decision", approval: approval.entry.id, part: index } as const;
  return {
    ...headerFor(session, at),
    ...about,
    ...decision,
    by: "person",
    request: answer.request,
  };
}

export function refuseReason(): never {
  throw new Refusal("--reason goes only with deny. To say more, use `bestir tell`.");
}

function decisionIn(part: Part, text: string, reason: string | undefined): Decision {
  const { kind, parts } = part.approval.entry;
  const choices = choicesOf(part);
  if (kind === "question") {
    const words = parts[part.index]?.multiple ? text.split(",") : [];
    const several = words.map((word) => namedChoice(choices, word.trim()));
    const isList = words.length > 1 && several.every((choice) => choice !== undefined);
    return { choice: "answer", answers: isList ? several : [namedChoice(choices, text) ?? text] };
  }
  const word = Object.hasOwn(SYNONYMS, text.toLowerCase()) ? SYNONYMS[text.toLowerCase()] : text;
  const choice = namedChoice(CHOICES[kind], word ?? text);
  if (choice === undefined)
    throw new Refusal(`That is none of the choices. Use ${remedyFor(part)}`);
  return { choice, reason };
}

/** A decision as its agent is to get it. */
export function forAgent({ entry }: Approval, decision: DecisionEntry): Decision {
  const { choice, by, reason } = decision;
  if (choice !== "deny" || by !== "person") return decision;
  const words = `The user denied this.${reason ? ` They said: ${reason}` : ""}`;
  return { choice, reason: entry.takesNoReason ? undefined : words };
}

/** What an agent is told when nobody has answered in time. */
export function timeoutReason(kind: AskedApproval["kind"], limitMs: number): string {
  const fate = kind === "question" ? "this question was closed" : "this was denied";
  return `Nobody answered within ${spanOf(limitMs)}, so ${fate}. That is not the user's verdict. Go on another way if there is a safe one. If not, use \`bestir ask\` or \`bestir report blocked\`.`;
}

function wordsOf({ choice, answers }: Decision): string {
  return answers?.join(", ") ?? choice;
}

/** What became of it, as a phrase, or null if it is still open. */
export function fateOf({ session, approval, index }: Part): string | null {
  const decision = approval.decisions.get(index) ?? decisionsOf(approval)?.[index];
  const how = approval.closing?.how;
  if (how === "terminal") return "dealt with in the terminal";
  if (how !== "taken" && !openApprovals(session).includes(approval)) {
    return how === "lost" ? "not taken by the agent" : "withdrawn when its process ended";
  }
  if (decision === undefined) return null;
  if (decision.by === "timeout") return "denied at its timeout";
  const words = JSON.stringify(oneLine(wordsOf(decision), RECAP_LENGTH_MAX));
  if (decision.by === "earlier") return `allowed by the user's earlier ${words}`;
  return `answered ${words} by the user${decision.reason ? `: ${decision.reason}` : ""}`;
}

/** Why a person's answer with this id does not count, or null if it stands. */
export function refusalOfDecision(part: Part, request: string): string | null {
  const { session, approval, index } = part;
  const isOwn = approval.decisions.get(index)?.request === request;
  const isHeard = approval.closing?.how === "taken" || openApprovals(session).includes(approval);
  if (isOwn && isHeard) return null;
  return `That was ${oneLine(fateOf(part) ?? "", NOTES_LENGTH_MAX)}, so this answer changes nothing. \`bestir inbox\` lists what is open.`;
}

export function approvalView(part: Part): QuestionView {
  const { id, session, approval, index } = part;
  const { permissionMs } = session.spec.exits;
  const decision = approval.decisions.get(index);
  return {
    id,
    session: { id: session.id, name: session.spec.name },
    question: textOf(part),
    choices: [...choicesOf(part)],
    deadline: permissionMs === undefined ? deadlineOf(session) : approval.entry.at + permissionMs,
    answer: decision === undefined ? null : wordsOf(decision),
  };
}

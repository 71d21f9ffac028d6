import {
  CHOICE_LENGTH_MAX,
  NAME_LENGTH_MAX,
  type Question,
  type QuestionView,
  Refusal,
  type SettleEntry,
} from "@bestir/protocol";
import equal from "fast-deep-equal";
import type { Ledger } from "../ledger/ledger.ts";
import { notFound, resolveSession } from "../ledger/reference.ts";
import { allRows } from "../ledger/rows.ts";
import { headerFor, type Session, type Wait } from "../ledger/state.ts";
import { listOf, oneLine } from "../text.ts";
import { nameOf } from "./session.ts";
import { armedWaits, outlivesItsWork } from "./waiting.ts";

const RECAP_LENGTH_MAX = 100;

/** A wait for a person's answer. */
export interface Asked {
  readonly session: Session;
  readonly wait: Wait;
  readonly question: Question;
}

function askedIn(session: Session, waits: readonly Wait[]): Asked[] {
  return waits.flatMap((wait) => {
    const { on } = wait.entry;
    if (on.kind !== "answer") return [];
    return [{ session, wait, question: { text: on.text, choices: on.choices } }];
  });
}

export function openQuestions(session: Session): Asked[] {
  return askedIn(session, armedWaits(session));
}

/**
 * The record that asking stands for, if there is one: that of the same request, or of the same
 * question within the same work. So an agent that is revived and asks again re-arms nothing.
 */
export function askedAlready(session: Session, id: string, question: Question): Asked | null {
  const stands = ({ wait, question: earlier }: Asked): boolean =>
    wait.entry.id === id ||
    (equal(earlier, question) &&
      wait.settle?.result !== "expired" &&
      !outlivesItsWork(session, wait));
  return askedIn(session, session.waits).find(stands) ?? null;
}

/** The question that an id, a unique prefix of one, or the session that asks stands for. */
export function resolveQuestion(ledger: Ledger, reference: string): Asked {
  const sessions = [...ledger.sessions.values()];
  const all = sessions.flatMap((session) => askedIn(session, session.waits));
  const rows = allRows(ledger);
  const named = rows.some(({ id, name }) => id === reference || name === reference);
  let matches = named ? [] : all.filter(({ wait }) => wait.entry.id.startsWith(reference));
  if (matches.length === 0 && (named || rows.some(({ id }) => id.startsWith(reference)))) {
    const session = resolveSession(ledger, reference, null);
    const open = openQuestions(session);
    // With none open, its last one tells the caller what became of it.
    matches = open.length > 0 ? open : askedIn(session, session.waits).slice(-1);
  }
  const [match, ...others] = matches;
  const shown = JSON.stringify(oneLine(reference, NAME_LENGTH_MAX));
  if (match === undefined) {
    throw notFound(reference, `${shown} names no question. \`bestir inbox\` lists them.`);
  }
  if (others.length === 0) return match;
  const ids = listOf(matches.map(({ wait }) => wait.entry.id));
  throw new Refusal(`${shown} could be any of the questions ${ids}. Use the whole id.`);
}

/** Why it is too late to answer, or null if it is not. */
export function closureOf({ session, wait }: Asked): string | null {
  const instead = `To tell ${nameOf(session)} all the same, use \`bestir send ${session.id} TEXT\`.`;
  if (wait.settle?.result === "met") {
    const first = JSON.stringify(oneLine(wait.settle.text, RECAP_LENGTH_MAX));
    return `That question has been answered with ${first}, and its first answer stands. ${instead}`;
  }
  if (wait.settle !== null) return `That question reached its deadline. ${instead}`;
  return outlivesItsWork(session, wait) ? `The work that asked it is over. ${instead}` : null;
}

/** The answer to store. It shares its subject with the wait's expiry, so only one can stand. */
export function answerEntry(asked: Asked, text: string, request: string, at: number): SettleEntry {
  const { session, wait, question } = asked;
  const recap = JSON.stringify(oneLine(question.text, RECAP_LENGTH_MAX));
  return {
    ...headerFor(session, at),
    item: wait.entry.item,
    type: "settle",
    wait: wait.entry.id,
    result: "met",
    headline: `The user answered your question ${recap}`,
    text: choiceFor(question, text),
    request,
  };
}

/** A choice is named by its words, in any case, or else by its number. */
export function namedChoice<Choice extends string>(
  choices: readonly Choice[],
  text: string,
): Choice | undefined {
  return (
    choices.find((one) => one === text) ??
    choices.find((one) => one.toLowerCase() === text.toLowerCase()) ??
    (/^\d+$/.test(text) ? choices[Number(text) - 1] : undefined)
  );
}

function choiceFor({ choices }: Question, text: string): string {
  if (choices.length === 0) return text;
  const choice = namedChoice(choices, text);
  if (choice !== undefined) return choice;
  const offered = choices.map((one, index) => `${index + 1}. ${oneLine(one, CHOICE_LENGTH_MAX)}`);
  throw new Refusal(`That is none of the choices. Give one, or its number: ${offered.join("; ")}`);
}

export function questionView({ session, wait, question }: Asked): QuestionView {
  return {
    id: wait.entry.id,
    session: { id: session.id, name: session.spec.name },
    question: question.text,
    choices: question.choices,
    deadline: wait.entry.deadline,
    answer: wait.settle?.result === "met" ? wait.settle.text : null,
  };
}

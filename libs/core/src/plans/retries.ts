// `--retries`: a task that fails is started afresh, in the same session, before it has an outcome.
import type { DispatchEntry } from "@bestir/protocol";
import { landedOf } from "../landing/gate.ts";
import { headerFor, type Item, type Session } from "../ledger/state.ts";
import { isCommand, latestItem } from "../sessions/session.ts";
import { excerpt, quote } from "../text.ts";

const ENDING_LENGTH_MAX = 8_000;

/** The try that the session is on, from 1. */
export function tryOf(session: Session): number {
  return 1 + session.items.filter(({ dispatch }) => dispatch.afresh !== undefined).length;
}

/**
 * The item that takes the place of one that would fail with these words, if there is a try left.
 * Only the first task is retried: starting a follow-up afresh would set finished work aside. Nor is
 * work that a later report overtook just as it landed, since a new try would land it again.
 */
export function retryAfter(
  session: Session,
  item: Item,
  ending: string,
  at: number,
): DispatchEntry | null {
  const number = tryOf(session) + 1;
  const isFirstTask = session.items.every(
    ({ outcome }) => (outcome?.kind ?? "superseded") === "superseded",
  );
  if (number > 1 + (session.spec.retries ?? 0) || item !== latestItem(session) || !isFirstTask) {
    return null;
  }
  if (landedOf(session) !== null) return null;
  const { prompt, from } = (isCommand(session) ? item : session.first).dispatch;
  return {
    ...headerFor(session, at),
    type: "dispatch",
    item: `try${number}-${session.first.id}`,
    prompt,
    from,
    force: true,
    afresh: { try: number, lastEnding: excerpt(ending, ENDING_LENGTH_MAX) },
  };
}

/** What a new try is told, since its conversation holds nothing of the last. */
export function retryNote(session: Session, { dispatch: { afresh }, position }: Item): string[] {
  if (afresh === undefined) return [];
  const followUps = session.items
    .slice(1, position)
    .flatMap(({ dispatch }) => (dispatch.afresh ? [] : (dispatch.prompt ?? [])));
  const place = session.spec.worktree
    ? "Your worktree is fresh."
    : "What it changed in this folder is still there.";
  return [
    ...followUps.map((text) => `The last try was also told:\n${text}`),
    `This is try ${afresh.try} of ${1 + (session.spec.retries ?? 0)}. The last one failed. ${place} It ended with:\n${quote(afresh.lastEnding, ENDING_LENGTH_MAX)}`,
  ];
}

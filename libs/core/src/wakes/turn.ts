import type { AttemptEntry, Fence, HaltMode, Wake } from "@bestir/protocol";
import { checksOf } from "../checks/results.ts";
import { isLandingCheck, targetName, targetOf } from "../landing/gate.ts";
import { isLandingSoon } from "../landing/queue.ts";
import { headerFor, type Item, type Session } from "../ledger/state.ts";
import { dependencyReports } from "../plans/dependencies.ts";
import { retryNote } from "../plans/retries.ts";
import {
  isCommand,
  isPlan,
  isSilent,
  itemIn,
  nextItem,
  uncheckedDone,
  wakeState,
  wakesIn,
} from "../sessions/session.ts";
import { armedWaits, childrenOwing } from "../sessions/waiting.ts";
import { labelOf, oneLine, quote, withoutMentions } from "../text.ts";
import { noticeText } from "./notices.ts";
import { isSlashCommand } from "./slash-command.ts";
import { currentWakes } from "./wakes.ts";

/**
 * The longest turn that goes in warm. Claude Code cuts what a Stop hook says at about 50,000
 * characters and a background hook at 100,000, so a longer one goes in cold, where it stays whole.
 */
export const WARM_LENGTH_MAX = 40_000;
export const WAKES_PER_TURN_MAX = 100;
/** What the wakes of one turn share. With their headings, the most of them still go in warm. */
const QUOTATIONS_LENGTH_MAX = 16_000;
/** Words that are to be heeded are never cut, so a turn takes no more of them once it has this much. */
const HEEDED_LENGTH_MAX = 8_000;
const WORKTREES_LENGTH_MAX = 4_000;
const BRANCH_LENGTH_MAX = 80;
const HEADLINE_LENGTH_MAX = 160;
const CHECK_NOTE_LENGTH_MAX = 300;
/** The wakes of one turn share this too. The least share still says that checks passed, or none was set. */
const EVIDENCE_LENGTH_MAX = 3_400;

/** The messages that make up the session's next turn: all its wakes, then one item. */
export function nextTurn(session: Session): string[] {
  // A message whose wake is about to be minted must not wait a whole turn behind other news.
  if (session.backlog.unminted.has(session.messages.at(-1)?.id ?? "")) return [];
  const item = itemToGoIn(session);
  // An item with no prompt only starts the agent, and has no text that wakes could join.
  if (item !== null && isSilent(session, [item.id])) return [item.id];
  // A slash command has to be the whole of its prompt.
  if (item !== null && isSlashCommand(item.dispatch.prompt ?? "")) return [item.id];
  const wakes = forOneTurn(currentWakes(session));
  if (item === null && areHeld(session)) return [];
  return [...wakes, ...(item === null ? [] : [item])].map(({ id }) => id);
}

/** What a busy agent is given without waiting for its turn to end. */
export function messagesForNextStep(session: Session): string[] {
  return forOneTurn(currentWakes(session).filter(({ kind }) => kind === "message")).map(
    ({ id }) => id,
  );
}

function forOneTurn(wakes: readonly Wake[]): Wake[] {
  let heededLength = 0;
  const end = wakes.findIndex(({ saidBy, text }) => {
    const before = heededLength;
    if (saidBy !== undefined) heededLength += text.length;
    return before > 0 && heededLength > HEEDED_LENGTH_MAX;
  });
  return wakes.slice(0, Math.min(end === -1 ? Infinity : end, WAKES_PER_TURN_MAX));
}

/** Whether a person has written any of these messages. */
export function holdsUsersWords(session: Session, messages: readonly string[]): boolean {
  const isUsers = itemIn(session, messages)?.dispatch.from === null;
  return isUsers || wakesIn(session, messages).some(({ saidBy }) => saidBy === "user");
}

/** A follow-up would supersede a `done` that is about to be decided, so it waits for the first look, and for a landing that is moving. */
function itemToGoIn(session: Session): Item | null {
  const item = nextItem(session);
  if (item === null || item.dispatch.force) return item;
  if (isLandingSoon(session)) return null;
  const claim = uncheckedDone(session);
  return claim === null || claim.item.rounds.has(claim.report.id) ? item : null;
}

/** Under `await --all`, good news waits for the rest. Anything else goes in, and takes it along. */
export function areHeld(session: Session): boolean {
  return (
    armedWaits(session).some(({ entry }) => entry.on.kind === "children") &&
    currentWakes(session).every(({ kind }) => kind === "done" || kind === "pending")
  );
}

/** Whether a halt keeps everything from the session. A pause holds only those not yet begun. */
export function isHalted(session: Session, halt: HaltMode): boolean {
  return halt === "stop" || (halt === "pause" && session.attempts.length === 0);
}

/** The session's next attempt. Its number is fixed here, so that of two rivals only one is stored. */
export function attemptEntry(
  session: Session,
  at: number,
  { fence, ...sending }: Pick<AttemptEntry, "via" | "terminal" | "messages"> & { fence: Fence },
): AttemptEntry {
  const { attempts, conversation } = session;
  const place = { attempt: attempts.length + 1, epoch: fence.epoch, conversation };
  return { ...headerFor(session, at), type: "attempt", ...place, ...sending };
}

/** What the agent is to read, or null if the turn only starts it. */
export function turnText(session: Session, messages: readonly string[]): string | null {
  if (isSilent(session, messages)) return null;
  if (isCommand(session)) return itemIn(session, messages)?.dispatch.prompt ?? null;
  return joinParts(turnParts(session, messages));
}

/** One message of a turn. Its text names its id. */
export interface TurnPart {
  readonly id: string;
  readonly text: string;
}

export function joinParts(parts: readonly TurnPart[]): string {
  return parts.map(({ text }) => text).join("\n\n");
}

export function turnParts(session: Session, messages: readonly string[]): TurnPart[] {
  if (isSilent(session, messages)) return [];
  const wakes = wakesIn(session, messages);
  const item = itemIn(session, messages);
  const shares = sharesOf(wakes);
  const isSupervisor = session.children.some(({ spec }) => !spec.reviews);
  const partOf = (wake: Wake): TurnPart => ({
    id: wake.id,
    text:
      wakeText(wake, shares) +
      evidenceLine(wake, wakes.length) +
      worktreeLines(wake, wakes.length) +
      (isSupervisor && wake === wakes.at(-1) ? `\n\n${outlook(session, wakes)}` : ""),
  });
  return [
    ...messages.map((id) => ({ id, text: noticeText(id) ?? "" })).filter(({ text }) => text !== ""),
    ...wakes.map(partOf),
    ...(item === undefined ? [] : [{ id: item.id, text: itemText(session, item).join("\n\n") }]),
  ];
}

/** The prompt comes last, after all that Bestir has to say about it. */
function itemText(session: Session, item: Item): string[] {
  const { from, prompt, afresh } = item.dispatch;
  const { first } = session;
  const neverBegan = first.outcome?.cause === `setup-${first.id}` && session.receipt === null;
  const isFirst = item === first || afresh !== undefined;
  const target = targetOf(item);
  const notes = [
    ...(isFirst || neverBegan ? dependencyReports(session) : []),
    ...retryNote(session, item),
  ];
  if (neverBegan && !isFirst)
    notes.push(`Your first task, which a failed set-up kept from you:\n${first.dispatch.prompt}`);
  if (target !== null) {
    const name = asOwnWords(targetName(target), BRANCH_LENGTH_MAX);
    notes.push(
      item.previous?.landed
        ? `Your earlier work has landed, and your worktree now starts from ${name} as it is today. Read files again before you edit them.`
        : `When you report done, Bestir commits what you have left and ${target.pr ? "sees a pull request through to" : "lands it on"} ${name}. Do not merge or push it yourself.${target.pr ? " Your report is the pull request's description." : ""}`,
    );
  }
  const sender = from === null ? (session.spec.reviews ? "Bestir" : "the user") : `session ${from}`;
  // A backlog's heading often says what the text below it takes for granted.
  const isNamed = isFirst && session.parent !== null && isPlan(session.parent);
  const title = isNamed
    ? ` ${asOwnWords(JSON.stringify(session.spec.name), HEADLINE_LENGTH_MAX)}`
    : "";
  const heading = `${isFirst ? "Your task" : "Your next task"}${title}`;
  return [
    ...notes,
    `[bestir item ${item.id}] ${heading}, from ${sender}${checksNote(item)}:\n${from === null ? prompt : withoutMarkers(prompt ?? "")}`,
  ];
}

/** An agent that knows what it is held to wastes no turn on finding out. */
function checksNote(item: Item): string {
  const checks = checksOf(item)
    .filter((check) => !isLandingCheck(check))
    .map((check) => JSON.stringify(asOwnWords(check, CHECK_NOTE_LENGTH_MAX)));
  return checks.length === 0
    ? ""
    : ` (done is accepted once these checks pass: ${checks.join(", ")})`;
}

/** The ids of the messages that a text in an agent's record holds. Quoted lines name none. */
export function messageIdsIn(text: string): string[] {
  const markers = /^(?!>).{0,200}?\[bestir (?:wake|item|notice) ([a-z0-9-]+)\]/gm;
  return [...text.matchAll(markers)].flatMap(([, id]) => id ?? []);
}

/** The length to which quotations are held. What short ones leave goes to the long ones. */
function sharesOf(wakes: readonly Wake[]): number {
  const lengths = wakes
    .filter(({ saidBy }) => saidBy === undefined)
    .map(({ text }) => quote(text, QUOTATIONS_LENGTH_MAX).length);
  let left = QUOTATIONS_LENGTH_MAX;
  for (const [index, length] of lengths.sort((a, b) => a - b).entries()) {
    const share = Math.floor(left / (lengths.length - index));
    if (length > share) return share;
    left -= length;
  }
  return QUOTATIONS_LENGTH_MAX;
}

const HAPPENED: Record<Exclude<Wake["kind"], "refused" | "wait" | "message">, string> = {
  done: "is done",
  failed: "failed",
  aborted: "was aborted",
  skipped: "skipped its task",
  blocked: "is blocked",
  pending: "is pending, not done",
  notice: "was refused something by its grant, which does not end its work",
};

function wakeText(wake: Wake, lengthMax: number): string {
  const marker = `[bestir wake ${wake.id}]`;
  const body = wake.saidBy
    ? withoutMarkers(withoutMentions(wake.text))
    : quote(wake.text, lengthMax);
  const words = wake.text === "" ? "" : `\n${body}`;
  const other = withoutMarkers(labelOf(wake.about.name, wake.about.id));
  if (wake.kind === "message") {
    const speaker = {
      user: "The user",
      supervisor: `Your supervisor ${other}`,
      sibling: `Your sibling ${other}`,
    };
    return `${marker} ${speaker[wake.saidBy ?? "sibling"]} tells you this. Your task stands:${words}`;
  }
  if (wake.kind === "refused") return `${marker} Your \`bestir report done\` was refused.${words}`;
  if (wake.kind === "wait")
    return `${marker} ${asOwnWords(wake.headline ?? "", HEADLINE_LENGTH_MAX)}${words}`;
  const exit = wake.exitCode ? ` with exit code ${wake.exitCode}` : "";
  return `${marker} Child ${other} ${HAPPENED[wake.kind]}${exit}.${words}`;
}

function evidenceLine({ evidence }: Wake, wakes: number): string {
  const lengthMax = Math.floor(EVIDENCE_LENGTH_MAX / wakes);
  return evidence === undefined ? "" : `\n${asOwnWords(evidence, lengthMax)}`;
}

function worktreeLines({ worktree }: Wake, wakes: number): string {
  if (worktree === undefined) return "";
  const { branch, changes } = worktree;
  const head =
    branch === null ? "a detached HEAD" : `branch ${asOwnWords(branch, BRANCH_LENGTH_MAX)}`;
  return `\nIts worktree is on ${head}:\n${quote(changes, Math.floor(WORKTREES_LENGTH_MAX / wakes))}`;
}

/** Bestir's words may name a check, whose text must be taken neither for a marker nor for a file. */
function asOwnWords(text: string, lengthMax: number): string {
  return oneLine(withoutMarkers(withoutMentions(oneLine(text, lengthMax))), lengthMax);
}

/** Only Bestir opens a message, so no agent's text can pass for one from the user. */
function withoutMarkers(text: string): string {
  // Characters with no width would make a marker that only looks like one.
  return text.replace(/\[(?=([\p{L}\p{Cf}]+)\s)/gu, (bracket, word: string) =>
    /^bestir$/i.test(word.replace(/\p{Cf}/gu, "")) ? "[ " : bracket,
  );
}

/** Saves the agent a call to `bestir ls` to learn whether it should go on waiting. */
function outlook(session: Session, wakes: readonly Wake[]): string {
  const unheard = childrenOwing(session, ({ id }) => {
    const wake = session.wakes.get(id);
    return wake === undefined || (wakeState(session, wake) === "queued" && !wakes.includes(wake));
  });
  return `Children yet to finish: ${unheard.length}.`;
}

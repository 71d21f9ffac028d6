import type { AttemptEntry, Fence, Wake } from "@bestir/protocol";
import { headerFor, type Launch, type Session } from "./ledger.ts";
import { isCommand, nextItem, queuedWakes } from "./session.ts";
import { labelOf, quote } from "./text.ts";

/**
 * The longest turn that goes in warm. Claude Code cuts what a Stop hook says at about 50,000
 * characters and a background hook at 100,000, so a longer one goes in cold, where it stays whole.
 */
export const WARM_LENGTH_MAX = 40_000;
export const WAKES_PER_TURN_MAX = 100;
/** What the wakes of one turn share. With their headings, the most of them still go in warm. */
const QUOTATIONS_LENGTH_MAX = 16_000;

const NUDGE_PREFIX = "resume-";
const NUDGE_TEXT =
  "Your process died in the middle of a turn and has been resumed. Check what your last step really did, then carry on with the same work.";

/** The id of the message that tells a session how its launch ended. */
export function nudgeFor(launch: Launch): string {
  return NUDGE_PREFIX + launch.terminal;
}

export function isNudge(message: string): boolean {
  return message.startsWith(NUDGE_PREFIX);
}

/** The messages that make up the session's next turn: all its wakes, then one item. */
export function nextTurn(session: Session): string[] {
  const item = nextItem(session);
  // An item with no prompt only starts the agent, and has no text that wakes could join.
  if (item !== null && isSilent(session, [item.id])) return [item.id];
  const wakes = queuedWakes(session).slice(0, WAKES_PER_TURN_MAX);
  return [...wakes, ...(item === null ? [] : [item])].map(({ id }) => id);
}

/** Whether the turn only starts the agent, for a person to talk to. */
export function isSilent(session: Session, messages: readonly string[]): boolean {
  return session.first.dispatch.prompt === null && messages.includes(session.first.id);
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

/** What the agent is to read, or null if the turn only starts it. Each message names its id. */
export function turnText(session: Session, messages: readonly string[]): string | null {
  const wakes = [...session.wakes.values()].filter(({ id }) => messages.includes(id));
  const item = session.items.find(({ id }) => messages.includes(id));
  if (isSilent(session, messages)) return null;
  if (isCommand(session)) return item?.dispatch.prompt ?? null;

  const parts = messages.filter(isNudge).map((id) => `[bestir notice ${id}] ${NUDGE_TEXT}`);
  const shares = sharesOf(wakes);
  parts.push(...wakes.map((wake) => wakeText(wake, shares)));
  if (wakes.length > 0) parts.push(outlook(session, wakes));
  if (item !== undefined) {
    const sender = item.dispatch.from === null ? "the user" : `session ${item.dispatch.from}`;
    const heading = item === session.first ? "Your task" : "Your next task";
    parts.push(`[bestir item ${item.id}] ${heading}, from ${sender}:\n${item.dispatch.prompt}`);
  }
  return parts.join("\n\n");
}

/** The ids of the messages that a text in an agent's record holds. Quoted lines name none. */
export function messageIdsIn(text: string): string[] {
  const markers = /^(?!>).{0,200}?\[bestir (?:wake|item|notice) ([a-z0-9-]+)\]/gm;
  return [...text.matchAll(markers)].flatMap(([, id]) => id ?? []);
}

/** The length to which quotations are held. What short ones leave goes to the long ones. */
function sharesOf(wakes: readonly Wake[]): number {
  const lengths = wakes.map(({ text }) => quote(text, QUOTATIONS_LENGTH_MAX).length);
  let left = QUOTATIONS_LENGTH_MAX;
  for (const [index, length] of lengths.sort((a, b) => a - b).entries()) {
    const share = Math.floor(left / (lengths.length - index));
    if (length > share) return share;
    left -= length;
  }
  return QUOTATIONS_LENGTH_MAX;
}

const HAPPENED: Record<Exclude<Wake["kind"], "refused">, string> = {
  done: "is done",
  failed: "failed",
  aborted: "was aborted",
  skipped: "skipped its task",
  blocked: "is blocked",
  pending: "is pending, not done",
};

function wakeText(wake: Wake, lengthMax: number): string {
  const marker = `[bestir wake ${wake.id}]`;
  const words = wake.text === "" ? "" : `\n${quote(wake.text, lengthMax)}`;
  if (wake.kind === "refused") return `${marker} Your \`bestir report done\` was refused.${words}`;
  const exit = wake.exitCode ? ` with exit code ${wake.exitCode}` : "";
  const child = labelOf(wake.about.name, wake.about.id);
  return `${marker} Child ${child} ${HAPPENED[wake.kind]}${exit}.${words}`;
}

/** Saves the agent a call to `bestir ls` to learn whether it should go on waiting. */
function outlook(session: Session, wakes: readonly Wake[]): string {
  const later = new Set(queuedWakes(session).filter((wake) => !wakes.includes(wake)));
  const count = session.children.filter((child) =>
    child.items.some((item) => {
      const wake = session.wakes.get(item.id);
      return wake === undefined ? item.outcome?.kind !== "superseded" : later.has(wake);
    }),
  ).length;
  return `Children yet to finish: ${count}.`;
}

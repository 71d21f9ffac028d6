// Words for a session that open no item, and finding by its id anything that was said or asked.
import { type MessageEntry, type MessageView, NotFound, Refusal } from "@bestir/protocol";
import type { Ledger } from "../ledger/ledger.ts";
import { resolveSession } from "../ledger/reference.ts";
import { headerFor, type Session } from "../ledger/state.ts";
import { isInChargeOf } from "../limits/grants.ts";
import { fateOf, partsOf, textOf } from "./approvals.ts";
import {
  hasEnded,
  isAborted,
  isCommand,
  isPlan,
  latestItem,
  nameOf,
  uncheckedDone,
  workOf,
} from "./session.ts";

/** How many messages one piece of work takes from each sibling. Siblings cannot reopen it. */
export const SIBLING_MESSAGES_MAX = 5;
const SUPERVISOR_MESSAGES_MAX = 100;

/** The message to store. Throws a `Refusal` if the session is not the sender's to tell, or cannot hear. */
export function messageEntry(
  session: Session,
  sender: Session | null,
  { id, text }: Pick<MessageEntry, "id" | "text">,
  at: number,
): MessageEntry {
  const name = nameOf(session);
  if (sender !== null) refuseSender(session, sender);
  if (isPlan(session)) throw new Refusal(`${name} is a plan. Tell one of its tasks.`);
  if (isCommand(session)) throw new Refusal(`${name} is a shell command, which hears nothing.`);
  const item = latestItem(session);
  const refusal = (state: string, sendDoes: string): Refusal => {
    const remedy = isInChargeOf(sender?.id ?? null, session)
      ? `\`bestir send ${session.id} TEXT\` ${sendDoes}.`
      : "Put it in your report.";
    return new Refusal(`${name} ${state}, so nothing was said. ${remedy}`);
  };
  if (hasEnded(session) || isAborted(session, item)) throw refusal("has ended", "reopens it");
  if (uncheckedDone(session) !== null) {
    const sendDoes = "gives it more work, and `bestir abort` stops it";
    throw refusal("has reported done, and that is being checked", sendDoes);
  }
  const from = sender && { id: sender.id, name: sender.spec.name };
  return { ...headerFor(session, at, item), type: "message", id, text, from };
}

function refuseSender(session: Session, sender: Session): void {
  if (sender === session) throw new Refusal("A session cannot tell itself. Just go on.");
  const isAbove = isInChargeOf(sender.id, session);
  const isSibling =
    sender.parent !== null &&
    sender.parent === session.parent &&
    !sender.spec.reviews &&
    !session.spec.reviews;
  if (!isAbove && !isSibling) {
    throw new Refusal(
      `${nameOf(session)} is neither below this session nor its sibling. To reach your parent, report.`,
    );
  }
  const began = workOf(session).dispatch.seq;
  const told = session.messages.filter(({ from, seq }) => from?.id === sender.id && seq > began);
  const limit = isAbove ? SUPERVISOR_MESSAGES_MAX : SIBLING_MESSAGES_MAX;
  if (told.length < limit) return;
  throw new Refusal(
    `${nameOf(session)} has had its limit of ${limit} messages from this session. Go on with your own work, and put the rest in your report.`,
  );
}

/**
 * The session that a reference stands for. Failing that, the item, report, message, question or
 * approval that has this id, or that the wake with this id carries.
 */
export function resolveSessionOrMessage(
  ledger: Ledger,
  reference: string,
  caller: string | null,
): { session: Session; message?: MessageView } {
  try {
    return { session: resolveSession(ledger, reference, caller) };
  } catch (error) {
    for (const session of error instanceof NotFound ? ledger.sessions.values() : []) {
      const id = session.wakesById.get(reference)?.source ?? reference;
      const message = messageIn(session, id);
      if (message !== undefined) return { session, message: { id, ...message } };
    }
    throw error;
  }
}

function messageIn(session: Session, id: string): Omit<MessageView, "id"> | undefined {
  const isMeant = (report: { id: string }): boolean => report.id === id;
  const item =
    session.itemsById.get(id) ?? session.items.find(({ reports }) => reports.some(isMeant));
  if (item !== undefined) {
    const { from, prompt, at } = item.dispatch;
    const answer =
      (item.reports.find(isMeant) ?? item.outcome ?? item.reports.at(-1))?.text ?? null;
    return { kind: "item", from, text: prompt ?? "", answer, at };
  }
  const told = session.messages.find((message) => message.id === id);
  if (told !== undefined) {
    return {
      kind: "message",
      from: told.from?.id ?? null,
      text: told.text,
      answer: null,
      at: told.at,
    };
  }
  const { entry, settle } = session.waits.find((wait) => wait.entry.id === id) ?? {};
  if (entry?.on.kind === "answer") {
    const answer = settle?.result === "met" ? settle.text : null;
    return { kind: "question", from: session.id, text: entry.on.text, answer, at: entry.at };
  }
  const review = session.items.find(({ reviews }) => reviews.has(id))?.reviews.get(id);
  if (review !== undefined)
    return { kind: "message", from: null, text: review.text, answer: null, at: review.at };
  const part = session.approvals
    .flatMap((one) => partsOf(session, one))
    .find((one) => one.id === id);
  return (
    part && {
      kind: "approval",
      from: session.id,
      text: textOf(part),
      answer: fateOf(part),
      at: part.approval.entry.at,
    }
  );
}

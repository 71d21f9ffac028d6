import { setTimeout as sleep } from "node:timers/promises";
import {
  type Asked,
  answerEntry,
  approvalView,
  askedAlready,
  closureOf,
  decisionEntry,
  decisionsOf,
  fateOf,
  headerFor,
  inboxOf,
  openApprovals,
  questionView,
  refusalOfDecision,
  refuseReason,
  resolveApproval,
  resolveDismissal,
  resolveQuestion,
  resolveReview,
  reviewEntry,
  reviewView,
  waitEntry,
} from "@bestir/core";
import {
  INBOX_PAGE_ROWS_MAX,
  QUESTION_TIMEOUT_DEFAULT_MS,
  Refusal,
  Unavailable,
} from "@bestir/protocol";
import type { Context, HandlersOf } from "../context.ts";

/** After these, a decision is given as stored. Its runner hands it on when it can. */
const TAKING_POLLS_MAX = 120;
const TAKING_POLL_MS = 25;

/** The requests about what needs a person. */
export function inboxRequests({
  replica,
  router,
}: Context): HandlersOf<"ask" | "answer" | "inbox" | "dismiss"> {
  const { ledger } = replica;
  return {
    async ask({ session: caller, id, question, timeoutMs }) {
      const session = await replica.resolve(caller, null);
      const standing = (): Asked | null => askedAlready(session, id, question);
      await router.record(session.id, () => {
        if (standing() !== null) return null;
        const now = Date.now();
        const deadline = now + (timeoutMs ?? QUESTION_TIMEOUT_DEFAULT_MS);
        const on = { kind: "answer", ...question } as const;
        return waitEntry(session, now, { id, on, deadline });
      });
      const asked = standing();
      if (asked === null) throw new Unavailable("the question was not stored");
      return questionView(asked);
    },

    async answer({ id, target, text, reason }) {
      await replica.catchUp();
      const part = resolveApproval(ledger, target, id);
      if (part !== null) {
        const { session, approval } = part;
        if (fateOf(part) === null)
          await replica.append(decisionEntry(part, { text, reason, request: id }, Date.now()));
        // The terminal may have been first, which only the session's runner can see.
        const isUntaken = (): boolean =>
          openApprovals(session).includes(approval) && decisionsOf(approval) !== null;
        for (let polls = 0; isUntaken() && polls < TAKING_POLLS_MAX; polls++)
          await sleep(TAKING_POLL_MS);
        const refusal = refusalOfDecision(part, id);
        if (refusal !== null) throw new Refusal(refusal);
        return approvalView(part);
      }
      const review = resolveReview(ledger, target);
      if (reason !== undefined && (review ?? resolveQuestion(ledger, target))) refuseReason();
      if (review !== null) {
        await replica.append(reviewEntry(review, { text, request: id }, Date.now()));
        if (review.item.reviews.get(review.report)?.request === id) return reviewView(review);
        throw new Refusal("That review has been given, and its first verdict stands.");
      }
      const asked = resolveQuestion(ledger, target);
      await router.record(asked.session.id, () =>
        closureOf(asked) === null ? answerEntry(asked, text, id, Date.now()) : null,
      );
      if (asked.wait.settle?.request === id) return questionView(asked);
      throw new Refusal(closureOf(asked) ?? "The answer was not stored. Give it again.");
    },

    async inbox({ after }) {
      await replica.catchUp();
      const left = [...ledger.sessions.values()]
        .flatMap(inboxOf)
        .filter(({ id }) => id > after)
        .sort((a, b) => (a.id < b.id ? -1 : 1));
      const rows = left.slice(0, INBOX_PAGE_ROWS_MAX);
      return { rows, next: left.length > rows.length ? (rows.at(-1)?.id ?? null) : null };
    },

    async dismiss({ target }) {
      await replica.catchUp();
      const { session, ids } = resolveDismissal(ledger, target);
      for (const id of ids) {
        await replica.append({ ...headerFor(session, Date.now()), type: "dismiss", id });
      }
      return { dismissed: ids };
    },
  };
}

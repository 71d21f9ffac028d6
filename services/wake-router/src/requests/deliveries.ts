import {
  deadWakes,
  handoutOf,
  hasEnded,
  headerFor,
  isHalted,
  isPulled,
  messageEntry,
  nameOf,
  openAttempt,
  pullAttempt,
  resolveSession,
  resolveWakeOrSession,
  type Session,
  staleHandout,
} from "@bestir/core";
import { Refusal } from "@bestir/protocol";
import type { Context, HandlersOf } from "../context.ts";

const CARRY_ON =
  "You could not be reached for a while, so your last task was closed as failed. The news that you missed is above. Carry on with that task, and report on it again.";

/** Words for a session, and delivery where no runner does it: to pull sessions, and of dead wakes. */
export function deliveries({
  replica,
  router,
}: Context): HandlersOf<"tell" | "next" | "ack" | "retry"> {
  const { ledger } = replica;

  async function pulled(target: string, caller: string | null): Promise<Session> {
    await Promise.all([replica.catchUp(), router.control.catchUp()]);
    const session = resolveSession(ledger, target, caller);
    if (!isPulled(session)) {
      throw new Refusal(
        `${nameOf(session)} is hosted by Bestir. Only \`--agent pull\` fetches its turns.`,
      );
    }
    if (caller === null || caller === session.id) return session;
    throw new Refusal(`Only ${nameOf(session)} itself may take its turns.`);
  }

  return {
    async tell({ caller, id, target, text }) {
      const session = await replica.resolve(target, caller);
      const sender = caller === null ? null : resolveSession(ledger, caller, null);
      await router.record(session.id, () =>
        session.messages.some((message) => message.id === id)
          ? null
          : messageEntry(session, sender, { id, text }, Date.now()),
      );
      const held = isHalted(session, router.halt);
      return { id: session.id, name: session.spec.name, wake: `${id}-message`, held };
    },

    async next({ target, caller }) {
      const session = await pulled(target, caller);
      await router.settle(session.id, async () => {
        const stale = staleHandout(session, Date.now());
        if (stale !== null) await replica.append(stale);
        const attempt = pullAttempt(session, router.halt, Date.now());
        if (attempt !== null) await replica.append(attempt);
      });
      return handoutOf(session);
    },

    async ack({ target, caller, delivery: attempt }) {
      const session = await pulled(target, caller);
      if (session.attempts[attempt - 1] === undefined) {
        const open = openAttempt(session)?.entry.attempt;
        const remedy = open === undefined ? "Nothing awaits one." : `Acknowledge ${open}.`;
        throw new Refusal(`${nameOf(session)} has had no delivery ${attempt}. ${remedy}`);
      }
      // Its word is the only record that there is, of arrival and of answer alike.
      await router.settle(session.id, async () => {
        const about = { ...headerFor(session, Date.now()), attempt };
        await replica.append({ ...about, type: "receipt", conversation: null });
        await replica.append({ ...about, type: "answer" });
      });
      return {};
    },

    async retry({ id, target, caller }) {
      await replica.catchUp();
      const { session, wake } = resolveWakeOrSession(ledger, target, caller);
      // A session that is reopened must hear all that it missed, not only the wake that was named.
      const all = wake === null || (hasEnded(session) && deadWakes(session).includes(wake));
      const dead = deadWakes(session).filter((candidate) => all || candidate === wake);
      const messages = dead.map((candidate) => candidate.id);
      if (messages.length === 0) {
        throw new Refusal("No wake there is dead. `bestir wakes` shows the state of each.");
      }
      const header = headerFor(session, Date.now());
      // A wake launches nothing for a session that has ended, so a follow-up reopens it.
      const followUp = { item: id, prompt: CARRY_ON, from: caller, retry: messages };
      await replica.append(
        hasEnded(session)
          ? { ...header, type: "dispatch", ...followUp }
          : { ...header, type: "retry", id, messages },
      );
      return { session: session.id, wakes: messages };
    },
  };
}

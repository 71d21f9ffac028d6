import type { Replica } from "@bestir/bus";
import {
  explain,
  resolveSession,
  resolveSessionOrMessage,
  resolveWakeOrSession,
  type Session,
  sessionDetail,
  sessionView,
  slotOf,
  wakeView,
} from "@bestir/core";
import { PAGE_ROWS_MAX, type Page, pageByPlace, type Wake } from "@bestir/protocol";
import { askHost } from "../hosts.ts";
import type { HandlersOf, RequestContext } from "./context.ts";

type Queries = HandlersOf<"show" | "checkout" | "list" | "wakes" | "why" | "set-aside">;

/** The requests that read. Each sees every write that was acknowledged before it came. */
export function queries({ bus, replica, router, agentStates }: RequestContext): Queries {
  const { ledger } = replica;
  return {
    async show({ target, caller }) {
      await replica.catchUp();
      const { session, message } = resolveSessionOrMessage(ledger, target, caller);
      const agentOf = await agentStates.of([session]);
      return { ...sessionDetail(session, agentOf(session)), message };
    },

    async checkout({ target, caller }) {
      await replica.catchUp();
      const { host, spec } = resolveSession(ledger, target, caller);
      return askHost(bus, host, "checkout", { cwd: spec.cwd });
    },

    async list({ from, ids }) {
      await replica.catchUp();
      const named = ids?.flatMap((id) => ledger.sessions.get(id) ?? []);
      const { rows, next } = named ? { rows: named, next: null } : sessionPage(replica, from);
      const agentOf = await agentStates.of(rows);
      return { rows: rows.map((session) => sessionView(session, agentOf(session))), next };
    },

    async wakes({ target, caller, from }) {
      await replica.catchUp();
      const only = target === null ? null : resolveSession(ledger, target, caller);
      const { rows, next } = wakePage(
        replica,
        only === null ? ledger.wakes : [...only.wakes.values()],
        from,
      );
      const views = rows.flatMap((wake) => {
        const session = ledger.sessions.get(wake.session);
        return session === undefined ? [] : [wakeView(session, wake)];
      });
      return { rows: views, next };
    },

    async why({ target, caller }) {
      await Promise.all([replica.catchUp(), router.control.catchUp()]);
      const { session, wake } = resolveWakeOrSession(ledger, target, caller);
      const involved = [session, session.parent ?? session];
      const [agentOf, ...answers] = await Promise.all([
        agentStates.of(involved),
        ...involved.map(({ host }) => bus.answers("runner", host)),
      ]);
      const inLine =
        answers[0] &&
        slotOf(session)?.is === "queued" &&
        (await askHost(bus, session.host, "in-line", { session: session.id })).inLine;
      return explain(ledger, session, wake, {
        isInLine: (asked) => asked === session && inLine === true,
        halt: router.halt,
        agentOf,
        runnerAnswers: (asked) => answers[involved.indexOf(asked)] ?? false,
      });
    },

    async "set-aside"() {
      await replica.catchUp();
      return replica.setAside.slice(-PAGE_ROWS_MAX);
    },
  };
}

/** A cursor is a place in a log, so a listing skips nothing when trees are pruned between pages. */
export function sessionPage({ ledger }: Replica, from: number): Page<Session> {
  return pageByPlace([...ledger.sessions.values()], from, ({ first }) => first.dispatch.seq);
}

export function wakePage(replica: Replica, wakes: readonly Wake[], from: number): Page<Wake> {
  return pageByPlace(wakes, from, (wake) => replica.placeOf(wake));
}

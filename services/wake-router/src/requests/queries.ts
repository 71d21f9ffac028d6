import {
  explain,
  isOlderThan,
  outOfMemory,
  resolveSession,
  resolveSessionOrMessage,
  resolveWakeOrSession,
  sessionDetail,
  sessionView,
  slotOf,
} from "@bestir/core";
import { PAGE_ROWS_MAX, pageByPlace, type SessionView } from "@bestir/protocol";
import { askHost } from "../hosts.ts";
import type { HandlersOf, RequestContext } from "./context.ts";
import { sessionPage, sessionsOrListed, wakePage, wakesFrom } from "./listings.ts";

type Queries = HandlersOf<"show" | "checkout" | "list" | "wakes" | "why" | "set-aside">;

/** The requests that read. Each sees every write that was acknowledged before it came. */
export function queries(context: RequestContext): Queries {
  const { bus, replica, router, agentStates } = context;
  const { ledger } = replica;

  async function viewsOf(ids: readonly string[]): Promise<SessionView[]> {
    const found = await sessionsOrListed(context, ids);
    const agentOf = await agentStates.of(found.flatMap((one) => ("view" in one ? [] : one)));
    return found.map((one) => ("view" in one ? one.view : sessionView(one, agentOf(one))));
  }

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

    async list({ from, ids, since = 0 }) {
      await replica.catchUp();
      if (ids !== undefined) return { rows: await viewsOf(ids), next: null };
      const old = outOfMemory(ledger).filter(({ group }) => isOlderThan(since, group));
      const { rows, next } = sessionPage(ledger, { from, since });
      const oldTrees = old.filter(({ row }) => row.parent === null).length;
      return {
        rows: await viewsOf(rows.map(({ id }) => id)),
        next,
        oldTrees,
        oldSessions: old.length,
      };
    },

    async wakes({ target, caller, from }) {
      await replica.catchUp();
      const only = target === null ? null : resolveSession(ledger, target, caller);
      const { rows, next } =
        only === null
          ? await wakePage(context, from)
          : pageByPlace(wakesFrom(ledger, [...only.wakes.values()], from), from, ({ seq }) => seq);
      return { rows: rows.map(({ view }) => view), next };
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

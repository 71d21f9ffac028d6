import {
  explain,
  isOlderThan,
  isWithin,
  resolveSession,
  resolveSessionOrMessage,
  resolveWakeOrSession,
  sessionDetail,
  sessionFacts,
  sessionView,
  slotOf,
} from "@bestir/core";
import { PAGE_ROWS_MAX, pageByPlace, type SessionView } from "@bestir/protocol";
import type { Context, HandlersOf } from "../context.ts";
import { agentStatesOf, askHost, usageOf } from "../hosts.ts";
import { sessionPage, sessionsOrListed, wakePage, wakesFrom } from "./listings.ts";

type Queries = HandlersOf<
  | "show"
  | "checkout"
  | "list"
  | "wakes"
  | "why"
  | "set-aside"
  | `stats-${"wakes" | "sessions" | "usage"}`
>;

/** The requests that read. Each sees every write that was acknowledged before it came. */
export function queries(context: Context): Queries {
  const { bus, replica, router } = context;
  const { ledger } = replica;

  async function viewsOf(ids: readonly string[]): Promise<SessionView[]> {
    const found = await sessionsOrListed(context, ids);
    const agentOf = await agentStatesOf(
      bus,
      found.flatMap((one) => ("view" in one ? [] : one)),
    );
    return found.map((one) => ("view" in one ? one.view : sessionView(one, agentOf(one))));
  }

  return {
    async show({ target, caller }) {
      await replica.catchUp();
      const { session, message } = resolveSessionOrMessage(ledger, target, caller);
      const agentOf = await agentStatesOf(bus, [session]);
      return { ...sessionDetail(session, agentOf(session)), message };
    },

    async checkout({ target, caller }) {
      const { host, spec } = await replica.resolve(target, caller);
      return askHost(bus, host, "checkout", { cwd: spec.cwd });
    },

    async list({ from, ids, since = 0 }) {
      await replica.catchUp();
      if (ids !== undefined) return { rows: await viewsOf(ids), next: null };
      const { rows, next, old } = sessionPage(ledger, { from, since });
      const oldTrees = old.filter(({ parent }) => parent === null).length;
      const views = await viewsOf(rows.map(({ id }) => id));
      return { rows: views, next, oldTrees, oldSessions: old.length };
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
        agentStatesOf(bus, involved),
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

    // A page of wakes is cut before it is filtered, so it may be short or empty.
    async "stats-wakes"({ root, from, since = 0 }) {
      await replica.catchUp();
      const { rows, next } = await wakePage(
        context,
        from,
        (group) =>
          !isOlderThan(since, group) &&
          (root === null || ledger.archived.get(root)?.group === group),
      );
      const facts = rows.flatMap((row) =>
        isWithin(ledger, row.facts.session, root) ? row.facts : [],
      );
      return { rows: facts, next };
    },

    async "stats-sessions"(scope) {
      await replica.catchUp();
      const { rows, next } = sessionPage(ledger, scope);
      const ids = rows.map(({ id }) => id);
      const found = await sessionsOrListed(context, ids);
      const facts = found.map((one) => ("facts" in one ? one.facts : sessionFacts(one)));
      // One ping for each host spares the caller a timeout for each session of a silent one.
      const hosts = facts.map(({ host }) => host);
      const answering = await bus.answering("runner", hosts);
      return { rows: facts.map((row) => ({ ...row, hostAnswers: answering.has(row.host) })), next };
    },

    async "stats-usage"(request) {
      // A session stays on its host, so only one that is not known yet needs the latest of the log.
      if (!ledger.knows(request.session)) await replica.catchUp();
      const { host } =
        ledger.archived.get(request.session)?.row ?? resolveSession(ledger, request.session, null);
      return usageOf(bus, host, request);
    },
  };
}

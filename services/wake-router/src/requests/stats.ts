import { isWithin, resolveSession, sessionFacts, wakeFacts } from "@bestir/core";
import { usageOf } from "../hosts.ts";
import type { HandlersOf, RequestContext } from "./context.ts";
import { sessionPage, wakePage } from "./queries.ts";

/** The facts behind `stats`. A page is cut before it is filtered, so it may be short or empty. */
export function statsRequests({
  bus,
  replica,
}: RequestContext): HandlersOf<"stats-wakes" | "stats-sessions" | "stats-usage"> {
  const { ledger } = replica;
  return {
    async "stats-wakes"({ root, from }) {
      await replica.catchUp();
      const { rows, next } = wakePage(replica, ledger.wakes, from);
      const facts = rows.flatMap((wake) => {
        const session = ledger.sessions.get(wake.session);
        return session && isWithin(session, root) ? [wakeFacts(ledger, session, wake)] : [];
      });
      return { rows: facts, next };
    },

    async "stats-sessions"({ root, from }) {
      await replica.catchUp();
      const { rows, next } = sessionPage(replica, from);
      const facts = rows.filter((session) => isWithin(session, root)).map(sessionFacts);
      // One ping for each host spares the caller a timeout for each session of a silent one.
      const hosts = [...new Set(facts.map(({ host }) => host))];
      const answers = await Promise.all(hosts.map((host) => bus.answers("runner", host)));
      const answering = new Set(hosts.filter((_, index) => answers[index]));
      return { rows: facts.map((row) => ({ ...row, hostAnswers: answering.has(row.host) })), next };
    },

    async "stats-usage"(request) {
      await replica.catchUp();
      const { host } = resolveSession(ledger, request.session, null);
      return usageOf(bus, host, request);
    },
  };
}

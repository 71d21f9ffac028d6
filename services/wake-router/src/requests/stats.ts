import { isOlderThan, isWithin, resolveSession, sessionFacts } from "@bestir/core";
import { usageOf } from "../hosts.ts";
import type { HandlersOf, RequestContext } from "./context.ts";
import { sessionPage, sessionsOrListed, wakePage } from "./listings.ts";

/** The facts behind `stats`. A page of wakes is cut before it is filtered, so it may be short or empty. */
export function statsRequests(
  context: RequestContext,
): HandlersOf<"stats-wakes" | "stats-sessions" | "stats-usage"> {
  const { bus, replica } = context;
  const { ledger } = replica;
  return {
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
      const found = await sessionsOrListed(
        context,
        rows.map(({ id }) => id),
      );
      const facts = found.map((one) => ("facts" in one ? one.facts : sessionFacts(one)));
      // One ping for each host spares the caller a timeout for each session of a silent one.
      const hosts = [...new Set(facts.map(({ host }) => host))];
      const answers = await Promise.all(hosts.map((host) => bus.answers("runner", host)));
      const answering = new Set(hosts.filter((_, index) => answers[index]));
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

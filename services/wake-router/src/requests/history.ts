import {
  isPlan,
  isPulled,
  nameOf,
  type Session,
  sumOfCosts,
  treeOf,
  UNREAD_COST,
} from "@bestir/core";
import { type Cost, Refusal, Unavailable } from "@bestir/protocol";
import type { Context, HandlersOf } from "../context.ts";
import { askHost } from "../hosts.ts";

/** What was said, what changed and what it cost. All of it lies on the sessions' hosts. */
export function historyRequests({
  bus,
  replica,
  meter,
}: Context): HandlersOf<"log" | "diff" | "cost" | "cost-sum"> {
  async function hosted(target: string, caller: string | null): Promise<Session> {
    const session = await replica.resolve(target, caller);
    if (isPlan(session))
      throw new Refusal(
        `${nameOf(session)} is a plan. Name one of its tasks, which \`bestir ls\` lists.`,
      );
    if (isPulled(session)) {
      throw new Refusal(
        `Bestir does not host the agent of ${nameOf(session)}, so it has no record of it. See \`bestir show\`.`,
      );
    }
    if (await bus.answers("runner", session.host)) return session;
    throw new Unavailable(`no runner answers on host ${session.host}, which has that record`);
  }

  /** A pull session's agent has a cost, and Bestir cannot read it. */
  async function costsOf(sessions: readonly Session[]): Promise<Cost[]> {
    const costs = await meter.costsOf(sessions);
    return costs.map((cost, at) => (isPulled(sessions[at] as Session) ? UNREAD_COST : cost));
  }

  return {
    async log({ target, caller, ...query }) {
      const { id, host } = await hosted(target, caller);
      return askHost(bus, host, "log", { ...query, session: id });
    },

    async diff({ target, caller, ...query }) {
      const { id, host } = await hosted(target, caller);
      return askHost(bus, host, "diff", { ...query, session: id });
    },

    async cost({ target, caller }) {
      const session = await replica.resolve(target, caller);
      const costs = await costsOf(treeOf(session));
      const [own, tree] = [sumOfCosts(costs.slice(0, 1)), sumOfCosts(costs)];
      return { costUsd: (isPlan(session) ? tree : own).costUsd, own, tree };
    },

    async "cost-sum"({ sessions }) {
      await replica.catchUp();
      const found: (Session | undefined)[] = [];
      for (const id of sessions) found.push(await replica.find(id));
      return sumOfCosts(await costsOf(found.filter((session) => session !== undefined)));
    },
  };
}

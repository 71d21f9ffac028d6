import type { Replica } from "@bestir/bus";
import { resolveSession, sessionDetail, sessionView, wakeView } from "@bestir/core";
import { type DeskOperations, type Handlers, PAGE_ROWS_MAX } from "@bestir/protocol";
import type { Sightings } from "./sightings.ts";

type Queries = Pick<Handlers<DeskOperations>, "show" | "list" | "wakes" | "set-aside">;

/** The requests that read. Each sees every write that was acknowledged before it came. */
export function queries(replica: Replica, sightings: Sightings): Queries {
  const { ledger } = replica;
  return {
    async show({ target, caller }) {
      await replica.catchUp();
      const session = resolveSession(ledger, target, caller);
      const sightingOf = await sightings.of([session]);
      return sessionDetail(session, sightingOf(session));
    },

    async list({ from }) {
      await replica.catchUp();
      const { rows, next } = pageOf([...ledger.sessions.values()], from);
      const sightingOf = await sightings.of(rows);
      return { rows: rows.map((session) => sessionView(session, sightingOf(session))), next };
    },

    async wakes({ target, caller, from }) {
      await replica.catchUp();
      const only = target === null ? null : resolveSession(ledger, target, caller);
      const { rows, next } = pageOf(only === null ? ledger.wakes : [...only.wakes.values()], from);
      const views = rows.flatMap((wake) => {
        const session = ledger.sessions.get(wake.session);
        return session === undefined ? [] : [wakeView(session, wake)];
      });
      return { rows: views, next };
    },

    async "set-aside"() {
      await replica.catchUp();
      return replica.setAside.slice(-PAGE_ROWS_MAX);
    },
  };
}

/** The lists only grow at their ends, so a position stays a valid cursor. */
function pageOf<T>(all: readonly T[], from: number): { rows: T[]; next: number | null } {
  const end = from + PAGE_ROWS_MAX;
  return { rows: all.slice(from, end), next: end < all.length ? end : null };
}

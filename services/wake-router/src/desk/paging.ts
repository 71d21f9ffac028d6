import type { Replica } from "@bestir/bus";
import type { Session } from "@bestir/core";
import { type Page, pageByPlace, type Wake } from "@bestir/protocol";

/** A cursor is a place in a log, so a listing skips nothing when trees are pruned between pages. */
export function sessionPage({ ledger }: Replica, from: number): Page<Session> {
  return pageByPlace([...ledger.sessions.values()], from, ({ first }) => first.dispatch.seq);
}

export function wakePage(replica: Replica, wakes: readonly Wake[], from: number): Page<Wake> {
  return pageByPlace(wakes, from, (wake) => replica.placeOf(wake));
}

import { DEFAULT_GRANT, type DenialEntry, type Grant } from "@bestir/protocol";
import { headerFor, type Session } from "../ledger/state.ts";
import { hasEnded, latestItem, lineageOf, nameOf, openItem, treeOf } from "../sessions/session.ts";

/** A refusal that asking again will not change. */
export interface Denial {
  readonly rule: "dispatch" | "children" | "sessions" | "host";
  readonly reason: string;
}

/** A person gives a session any grant. A session can only narrow what it passes on. */
export function grantFor(asked: Partial<Grant>, parent: Session | null, bySession: boolean): Grant {
  const above = parent?.spec.grant;
  const inherited = above ? { ...above, depth: Math.max(above.depth - 1, 0) } : DEFAULT_GRANT;
  const limit = (name: Exclude<keyof Grant, "hosts">): number =>
    Math.min(asked[name] ?? inherited[name], bySession ? inherited[name] : Infinity);
  const limits = {
    depth: limit("depth"),
    children: limit("children"),
    sessions: limit("sessions"),
  };
  // Those that were asked for have been narrowed already, where the hosts' own grants are known.
  const hosts = asked.hosts ?? inherited.hosts;
  return hosts === undefined ? limits : { ...limits, hosts };
}

/** Whether `caller`, a session or with null a person, may steer `session`. An author may not steer its reviewer. */
export function isInChargeOf(caller: string | null, session: Session): boolean {
  if (caller !== null && session.spec.reviews !== undefined) return caller === session.id;
  return caller === null || lineageOf(session).some(({ id }) => id === caller);
}

/** Why a session may not hand out work at all, or null if it may. */
export function denialOfWork(session: Session): Denial | null {
  if (session.spec.grant.depth > 0) return null;
  const reason = `${nameOf(session)} may not dispatch: it is as deep as its tree may go. Do the work yourself, or report blocked.`;
  return { rule: "dispatch", reason };
}

/** Why a session may not give `parent` another child, or null if it may. */
export function denialOfChild(parent: Session): Denial | null {
  const denial = denialOfWork(parent);
  if (denial !== null) return denial;
  const { children } = parent.spec.grant;
  if (parent.children.filter((child) => !hasEnded(child)).length >= children) {
    const reason = `${nameOf(parent)} has its limit of ${children} unfinished children. End your turn, and start more when you are woken.`;
    return { rule: "children", reason };
  }
  const full = lineageOf(parent).find((s) => treeOf(s).length > s.spec.grant.sessions);
  if (full === undefined) return null;
  const reason = `The tree of ${nameOf(full)} has had its limit of ${full.spec.grant.sessions} sessions. Use \`bestir send\` on a child that you have, or do the work yourself.`;
  return { rule: "sessions", reason };
}

/** Its id makes it one notice for each item and rule, however often the session asks. */
export function denialEntry(session: Session, { rule, reason }: Denial, at: number): DenialEntry {
  const item = openItem(session) ?? latestItem(session);
  return { ...headerFor(session, at, item), type: "denial", id: `${item.id}-${rule}`, reason };
}

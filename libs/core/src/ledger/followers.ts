// Which sessions a host has to know of. The rules for its own read their children, what they come
// after and what they wait for, so it follows those, and no others.
import { lineageOf } from "../sessions/session.ts";
import type { Session } from "./state.ts";

/** Those whose state the session's own depends on. */
function readThrough({ children, waits, successor }: Session): Session[] {
  const others = [successor, ...waits.map(({ target }) => target)];
  return [...children, ...others.flatMap((one) => one ?? [])];
}

function follow(session: Session, host: string, seq: number): void {
  const reached = [session];
  for (const one of reached) {
    if (one.followers.has(host)) continue;
    one.followers.set(host, seq);
    for (const next of readThrough(one)) reached.push(next);
  }
}

/** For a session that has just been opened. */
export function followOpened(session: Session, predecessor: Session | undefined): void {
  const { host, parent, dependencies, seq } = session;
  const inherited = [parent, predecessor].flatMap((one) => [...(one?.followers.keys() ?? [])]);
  for (const follower of [host, ...inherited]) follow(session, follower, seq);
  for (const earlier of dependencies) follow(earlier.session, host, seq);
}

/** For a wait that has just been armed. */
export function followAwaited(session: Session, target: Session, seq: number): void {
  for (const host of session.followers.keys()) follow(target, host, seq);
}

/**
 * What a host has to be told before the session's entry at `seq`: all about the `joined`, which it
 * follows from there on, and of the sessions `above` any of them, only that they exist.
 */
export function newToHost(
  session: Session,
  host: string,
  seq: number,
): { joined: Session[]; above: Session[] } {
  const sinceOf = (one: Session): number => one.followers.get(host) ?? Infinity;
  const earlier = session.dependencies.map((dependency) => dependency.session);
  const reached = new Set([session]);
  for (const one of reached) {
    for (const next of [...readThrough(one), ...(one === session ? earlier : [])]) {
      if (sinceOf(next) === seq) reached.add(next);
    }
  }
  const fresh = [...reached].filter((one) => sinceOf(one) === seq);
  const above = [...new Set(fresh.flatMap(lineageOf))].filter((one) => sinceOf(one) > seq);
  return { joined: fresh.filter((one) => one.first.dispatch.seq < seq), above };
}

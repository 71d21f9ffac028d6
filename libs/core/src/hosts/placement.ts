import { ALL_HOSTS, type HostView, Refusal } from "@bestir/protocol";
import type { Ledger } from "../ledger/ledger.ts";
import type { Session } from "../ledger/state.ts";
import { hasEnded } from "../sessions/session.ts";
import { listOf } from "../text.ts";

export function covers(hosts: readonly string[], host: string): boolean {
  return hosts.includes(ALL_HOSTS) || hosts.includes(host);
}

/** The hosts of `asked` that `held` covers too. */
export function narrowed(asked: readonly string[], held: readonly string[]): string[] {
  return asked.includes(ALL_HOSTS) ? [...held] : asked.filter((host) => covers(held, host));
}

/** Where a session may dispatch: its own host, what that host is allowed, and what its tree is. */
export function hostsOpenTo(session: Session, allowedToHost: readonly string[]): string[] {
  return [session.host, ...allowedToHost, ...(session.spec.grant.hosts ?? [])];
}

export function unfinishedOn(ledger: Ledger, host: string): Session[] {
  return [...ledger.sessions.values()].filter((one) => one.host === host && !hasEnded(one));
}

/** By host, how many sessions are unfinished there. */
export function loadOfHosts(ledger: Ledger): Map<string, number> {
  const load = new Map<string, number>();
  for (const session of ledger.sessions.values()) {
    if (!hasEnded(session)) load.set(session.host, (load.get(session.host) ?? 0) + 1);
  }
  return load;
}

/**
 * The host with all of the labels that has most room. One without a cap always has room, so between
 * two such the less busy one wins. If all are full, the work queues where the queue is shortest.
 */
export function chooseHost(
  hosts: readonly HostView[],
  labels: readonly string[],
  open: readonly string[],
): string {
  const wanted = labels.length === 0 ? "" : ` with ${listOf(labels.map((l) => `label ${l}`))}`;
  const labelled = hosts.filter((host) => labels.every((label) => host.labels.includes(label)));
  const granted = labelled.filter(({ name }) => covers(open, name));
  const room = ({ capacity, sessions }: HostView): number =>
    capacity === null ? Number.MAX_SAFE_INTEGER : capacity - sessions;
  const [best] = granted
    .filter(({ state, draining }) => state === "up" && !draining)
    .sort((a, b) => room(b) - room(a) || a.sessions - b.sessions || a.name.localeCompare(b.name));
  if (best !== undefined) return best.name;
  if (labelled.length === 0) {
    throw new Refusal(`There is no host${wanted}. \`bestir host ls\` shows the labels.`);
  }
  throw new Refusal(
    granted.length === 0
      ? `No host${wanted} is granted to you. A person grants one with --allow-host.`
      : `Every host${wanted} is silent or draining. See \`bestir host ls\`.`,
  );
}

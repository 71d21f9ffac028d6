import { Bucket, type Bus, type Control } from "@bestir/bus";
import { currentLaunch, type KnownAgent, nameOf, type Session } from "@bestir/core";
import {
  bucketKey,
  HOST_KEY_PREFIX,
  HostRecord,
  hostSubject,
  ifUnavailable,
  type Operation,
  producerOperations,
  Refusal,
  type ReplyOf,
  type RequestOf,
  runnerOperations,
  TerminalState,
  Unavailable,
} from "@bestir/protocol";

/** Shorter than a caller waits for the whole of its own request. */
const HOST_TIMEOUT_MS = 3_000;

const operations = { ...runnerOperations, ...producerOperations };
type Operations = typeof operations;

/** Asks a host about what only it can see. Throws `Unavailable` if it is silent. */
export function askHost<Name extends keyof Operations>(
  bus: Bus,
  host: string,
  name: Name,
  request: RequestOf<Operations[Name]>,
): Promise<ReplyOf<Operations[Name]>> {
  const { timeoutMs = HOST_TIMEOUT_MS }: Operation = operations[name];
  const holdMs = ("holdMs" in request && request.holdMs) || 0;
  return bus.request(hostSubject(host, name), operations[name], request, timeoutMs + holdMs);
}

/** Null if the host has none. A record that cannot be read may hold a restriction, so that throws. */
export function recordOf(control: Control, host: string): HostRecord | null {
  const key = HOST_KEY_PREFIX + host;
  if (!control.values.has(key)) return null;
  const record = HostRecord.safeParse(control.values.get(key)).data;
  if (record !== undefined) return record;
  throw new Unavailable(`the record of host ${host} is damaged, or from a newer Bestir`);
}

/** What a session's own records say. A host that is silent makes its tokens unknown. */
export function usageOf(
  bus: Bus,
  host: string,
  request: RequestOf<Operations["usage"]>,
): Promise<ReplyOf<Operations["usage"]>> {
  const tokens = { is: "unknown", reason: `host ${host} did not answer in time` } as const;
  return askHost(bus, host, "usage", request).catch(
    ifUnavailable({ tokens, rows: [], next: null }),
  );
}

/** Refuses to end a process that a person is looking at, or may be. `remedy` is a sentence. */
export async function refuseIfAttached(bus: Bus, session: Session, remedy: string): Promise<void> {
  const terminal = currentLaunch(session)?.terminal;
  if (terminal === undefined) return;
  const { viewers } = await askHost(bus, session.host, "viewers", { terminal }).catch(() => {
    throw new Refusal(
      `Host ${session.host} is silent, so a person may be attached to ${nameOf(session)}. ${remedy}`,
    );
  });
  if (viewers > 0) throw new Refusal(`A person is attached to ${nameOf(session)}. ${remedy}`);
}

/** A terminal's stored state counts only while the services that would change it are at work. */
export async function watchedAmong(bus: Bus, hosts: readonly string[]): Promise<Set<string>> {
  const [folding, observing] = await Promise.all([
    hosts.length > 0 && bus.answers("fold"),
    bus.answering("producer", hosts),
  ]);
  return folding ? observing : new Set();
}

/** Reads from the fold's state what the agents of running sessions are doing. */
export async function agentStatesOf(
  bus: Bus,
  sessions: readonly Session[],
): Promise<(session: Session) => KnownAgent> {
  const running = sessions.flatMap((session) => {
    const launch = currentLaunch(session);
    return launch === null ? [] : [{ host: session.host, terminal: launch.terminal }];
  });
  const hosts = [...new Set(running.map(({ host }) => host))];
  const watched = await watchedAmong(bus, hosts);

  const states = new Bucket(bus, "terminals", TerminalState);
  const seen = new Map<string, KnownAgent>();
  await Promise.all(
    running.map(async ({ host, terminal }) => {
      if (!watched.has(host)) return;
      const stored = await states.get(bucketKey(host, terminal)).catch(() => null);
      const isKnown = stored !== null && stored.value?.state !== "unknown";
      seen.set(terminal, isKnown ? { value: stored.value?.snapshot.agent ?? null } : "unknown");
    }),
  );
  return (session) => {
    // A launch that began during the reads is starting, whatever its agent is doing.
    const fallback = hosts.includes(session.host) && !watched.has(session.host);
    const terminal = currentLaunch(session)?.terminal ?? "";
    return seen.get(terminal) ?? (fallback ? "unknown" : { value: null });
  };
}

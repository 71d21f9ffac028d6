import { type Bus, type Control, presenceOf, type Replica } from "@bestir/bus";
import { currentLaunch, loadOfHosts, nameOf, type Session } from "@bestir/core";
import {
  HOST_KEY_PREFIX,
  HostRecord,
  type HostView,
  hostSubject,
  type Operation,
  producerOperations,
  Refusal,
  type ReplyOf,
  type RequestOf,
  runnerOperations,
  Unavailable,
} from "@bestir/protocol";

/** Shorter than a caller waits for the whole of its own request. */
const HOST_TIMEOUT_MS = 3_000;

interface HostsContext {
  readonly bus: Bus;
  readonly replica: Replica;
  readonly router: { readonly control: Control };
}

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

/** Throws the host's refusal of a launch that could not work there. */
export async function preflight(
  bus: Bus,
  host: string,
  launch: RequestOf<Operations["preflight"]>,
): Promise<ReplyOf<Operations["preflight"]>> {
  return askHost(bus, host, "preflight", launch).catch((error: unknown) => {
    if (!(error instanceof Unavailable)) throw error;
    throw new Unavailable(`no runner answers on host ${host} (check --host, if you gave one)`);
  });
}

/** Null if the host has none. A record that cannot be read may hold a restriction, so that throws. */
export function recordOf(control: Control, host: string): HostRecord | null {
  const key = HOST_KEY_PREFIX + host;
  if (!control.values.has(key)) return null;
  const record = HostRecord.safeParse(control.values.get(key)).data;
  if (record !== undefined) return record;
  throw new Unavailable(`the record of host ${host} is damaged, or from a newer Bestir`);
}

/** Sorted, and without those that were removed. */
export function hostNames(control: Control): string[] {
  return [...control.values.keys()]
    .filter((key) => key.startsWith(HOST_KEY_PREFIX))
    .map((key) => key.slice(HOST_KEY_PREFIX.length))
    .filter((host) => !recordOf(control, host)?.removed)
    .sort();
}

export type Presence = Awaited<ReturnType<typeof presenceOf>>;

/** `presence` says how a host is to be asked whether it is up. */
export async function hostViews(
  { bus, replica, router: { control } }: HostsContext,
  presence: (host: string) => Promise<Presence> = (host) => presenceOf(bus, host),
): Promise<HostView[]> {
  await Promise.all([replica.catchUp(), control.catchUp()]);
  const load = loadOfHosts(replica.ledger);
  const viewOf = async (name: string, record: HostRecord): Promise<HostView> =>
    describe(name, record, record.machine === null ? null : await presence(name), load);
  return Promise.all(
    hostNames(control).flatMap((host) => {
      const record = recordOf(control, host);
      return record === null ? [] : [viewOf(host, record)];
    }),
  );
}

export async function hostView(
  { bus, replica }: HostsContext,
  name: string,
  record: HostRecord,
): Promise<HostView> {
  const presence = record.machine === null ? null : await presenceOf(bus, name);
  return describe(name, record, presence, loadOfHosts(replica.ledger));
}

function describe(
  name: string,
  { machine, key, draining, labels, allow }: HostRecord,
  presence: Presence,
  load: ReadonlyMap<string, number>,
): HostView {
  return {
    name,
    state: machine === null ? "invited" : presence === null ? "unknown" : "up",
    draining,
    confined: key !== null,
    labels,
    allow,
    sessions: load.get(name) ?? 0,
    capacity: presence?.capacity ?? null,
  };
}

/** What a session's own records say. A host that is silent makes its tokens unknown. */
export function usageOf(
  bus: Bus,
  host: string,
  request: RequestOf<Operations["usage"]>,
): Promise<ReplyOf<Operations["usage"]>> {
  return askHost(bus, host, "usage", request).catch((error: unknown) => {
    if (!(error instanceof Unavailable)) throw error;
    const reason = `host ${host} did not answer in time`;
    return { tokens: { is: "unknown", reason } as const, rows: [], next: null };
  });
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

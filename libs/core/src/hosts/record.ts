import { FORMAT_VERSION, type HostRecord, Refusal } from "@bestir/protocol";

/** The oldest are forgotten. A server has long since dropped them. */
const REVOKED_KEYS_MAX = 100;

const UNCLAIMED: HostRecord = {
  v: FORMAT_VERSION,
  machine: null,
  key: null,
  revoked: [],
  removed: false,
  draining: false,
  labels: [],
  allow: [],
};

/** A machine that asks to be a host. */
export interface Arrival {
  readonly host: string;
  readonly machine: string;
  /** Null if it holds the fleet's own credential. */
  readonly key: string | null;
  /** The bus is this machine's own, so the name is too, also after a restore into a new home. */
  readonly ownsBus: boolean;
}

/** Refuses a key that the server lets connect, but that does not speak for the host. */
export function requireValidKey(host: string, record: HostRecord | null, key: string): void {
  if (record?.revoked.includes(key)) {
    throw new Refusal(
      `Host ${host} was removed from the fleet. To bring it back, run \`bestir host add ${host}\` at the centre and join again.`,
    );
  }
  // `bus init` makes tokens without knowing which names are in use.
  if (record?.key === null && record.machine !== null) throw nameTaken(host);
}

function nameTaken(host: string): Refusal {
  return new Refusal(
    `Another machine is host ${host} already. Give this one a name of its own, by a new token or with \`bestir up --name\`. If the other is gone, run \`bestir host remove ${host}\` first.`,
  );
}

/** The record once the machine has the name. It is `record` itself if nothing changes. */
export function withArrival(record: HostRecord | null, arrival: Arrival): HostRecord {
  const { host, machine, key, ownsBus } = arrival;
  if (key !== null) requireValidKey(host, record, key);
  const standing = record ?? UNCLAIMED;
  const invited = standing.key !== null && key === null;
  const taken = standing.machine === null ? invited : standing.machine !== machine;
  if (taken && !ownsBus) throw nameTaken(host);
  if (standing.machine === machine && standing.key === key) return standing;
  return { ...standing, machine, key, removed: false };
}

export function withInvitation(host: string, record: HostRecord | null, key: string): HostRecord {
  if (record?.key === key) return record;
  if (record === null || record.removed) return { ...(record ?? UNCLAIMED), key, removed: false };
  throw new Refusal(
    `There is a host ${host} already. Choose another name, or run \`bestir host remove ${host}\` first.`,
  );
}

/** The record stays, so that its key stays refused. */
export function withRemoval(record: HostRecord): HostRecord {
  const revoked = [...record.revoked, ...(record.key === null ? [] : [record.key])];
  return { ...record, ...UNCLAIMED, removed: true, revoked: revoked.slice(-REVOKED_KEYS_MAX) };
}

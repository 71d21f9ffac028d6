import { type Control, changeHost, presenceOf } from "@bestir/bus";
import { loadOfHosts, unfinishedOn, withInvitation, withRemoval } from "@bestir/core";
import {
  encodedSize,
  HOST_KEY_PREFIX,
  HOST_TERMS_SIZE_MAX_BYTES,
  HOSTS_MAX,
  type HostRecord,
  type HostView,
  Refusal,
} from "@bestir/protocol";
import type { Context, HandlersOf } from "../context.ts";
import { recordOf } from "../hosts.ts";

/** Adds, changes, removes and lists hosts. */
export function hostRequests(
  context: Context,
  { abort }: HandlersOf<"abort">,
): HandlersOf<"host-add" | "host-set" | "host-remove" | "host-list"> {
  const { bus, replica, router } = context;

  const viewOf = (name: string, record: HostRecord): Promise<HostView> =>
    hostView(name, record, (host) => presenceOf(bus, host), loadOfHosts(replica.ledger));

  function listable(name: string, record: HostRecord): HostRecord {
    const others = hostNames(router.control).filter((other) => other !== name);
    const records = [record, ...others.flatMap((other) => recordOf(router.control, other) ?? [])];
    const terms = records.flatMap(({ labels, allow }) => [...labels, ...allow]);
    if (encodedSize(terms) <= HOST_TERMS_SIZE_MAX_BYTES) return record;
    throw new Refusal(
      `The labels and grants of all hosts would be over ${HOST_TERMS_SIZE_MAX_BYTES / 1024} KiB. Use fewer or shorter ones.`,
    );
  }

  return {
    async "host-add"({ name, key, labels = [], allow = [] }) {
      await router.control.catchUp();
      const names = hostNames(router.control);
      if (!names.includes(name) && names.length >= HOSTS_MAX) {
        throw new Refusal(`There are ${HOSTS_MAX} hosts, which is the limit. Remove one.`);
      }
      const record = await changeHost(bus, name, (stored) =>
        listable(name, { ...withInvitation(name, stored, key), labels, allow }),
      );
      return viewOf(name, record);
    },

    async "host-set"({ name, ...asked }) {
      const record = await changeHost(bus, name, (stored) => {
        const known = existing(name, stored);
        const { labels = known.labels, allow = known.allow, draining = known.draining } = asked;
        return listable(name, { ...known, labels, allow, draining });
      });
      await replica.catchUp();
      return viewOf(name, record);
    },

    async "host-remove"({ id, name, force }) {
      await replica.catchUp();
      const answers = await bus.answers("runner", name);
      const { revoked } = await changeHost(bus, name, (stored) => {
        if (stored?.removed) return stored;
        const known = existing(name, stored);
        if (known.key === null && answers) {
          throw new Refusal(
            `Host ${name} holds the fleet's own credential, which cannot be revoked from here. Run \`bestir down\` on it first, or drain it.`,
          );
        }
        const { length } = unfinishedOn(replica.ledger, name);
        if (length === 0 || force) return withRemoval(known);
        throw new Refusal(
          `Host ${name} has ${length} unfinished session${length === 1 ? "" : "s"}. Drain it and wait, or add --force to abort them.`,
        );
      });

      // Their parents would otherwise wait for ever.
      await replica.catchUp();
      const aborted = unfinishedOn(replica.ledger, name).map((session) => session.id);
      for (const target of aborted) {
        await abort({ caller: null, id, target, cascade: false, force: true });
      }
      return { name, confined: revoked.length > 0, aborted };
    },

    "host-list": () => hostViews(context),
  };
}

function existing(name: string, record: HostRecord | null): HostRecord {
  if (record !== null && !record.removed) return record;
  throw new Refusal(`There is no host ${name}. \`bestir host ls\` lists them.`);
}

export type Presence = Awaited<ReturnType<typeof presenceOf>>;

/** `presence` says how a host is to be asked whether it is up. */
export async function hostViews(
  { bus, replica, router: { control } }: Context,
  presence: (host: string) => Promise<Presence> = (host) => presenceOf(bus, host),
): Promise<HostView[]> {
  await Promise.all([replica.catchUp(), control.catchUp()]);
  const load = loadOfHosts(replica.ledger);
  return Promise.all(
    hostNames(control).flatMap((host) => {
      const record = recordOf(control, host);
      return record === null ? [] : [hostView(host, record, presence, load)];
    }),
  );
}

async function hostView(
  name: string,
  { machine, key, draining, labels, allow }: HostRecord,
  ask: (host: string) => Promise<Presence>,
  load: ReadonlyMap<string, number>,
): Promise<HostView> {
  const presence = machine === null ? null : await ask(name);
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

/** Sorted, and without those that were removed. */
function hostNames(control: Control): string[] {
  return [...control.values.keys()]
    .filter((key) => key.startsWith(HOST_KEY_PREFIX))
    .map((key) => key.slice(HOST_KEY_PREFIX.length))
    .filter((host) => !recordOf(control, host)?.removed)
    .sort();
}

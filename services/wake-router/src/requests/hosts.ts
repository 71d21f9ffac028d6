import { changeHost } from "@bestir/bus";
import { unfinishedOn, withInvitation, withRemoval } from "@bestir/core";
import {
  encodedSize,
  HOST_TERMS_SIZE_MAX_BYTES,
  HOSTS_MAX,
  type HostRecord,
  Refusal,
} from "@bestir/protocol";
import { hostNames, hostView, hostViews, recordOf } from "../hosts.ts";
import type { HandlersOf, RequestContext } from "./context.ts";

/** Adds, changes, removes and lists hosts. */
export function hostRequests(
  context: RequestContext,
  { abort }: HandlersOf<"abort">,
): HandlersOf<"host-add" | "host-set" | "host-remove" | "host-list"> {
  const { bus, replica, router } = context;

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
      const record = await changeHost(bus, name, (stored) => {
        return listable(name, { ...withInvitation(name, stored, key), labels, allow });
      });
      return hostView(context, name, record);
    },

    async "host-set"({ name, ...asked }) {
      const record = await changeHost(bus, name, (stored) => {
        const known = existing(name, stored);
        const { labels = known.labels, allow = known.allow, draining = known.draining } = asked;
        return listable(name, { ...known, labels, allow, draining });
      });
      await replica.catchUp();
      return hostView(context, name, record);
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

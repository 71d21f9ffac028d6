import { Unavailable } from "@bestir/protocol";
import type { StreamInfo } from "@nats-io/jetstream";
import type { Bus } from "./connection.ts";
import { clientOf, isLostRace, managerOf } from "./jetstream.ts";
import { askRelay } from "./relayed.ts";
import type { StreamName } from "./stores.ts";

/** While a cluster has no leader for a stream, a replica answers with what it happens to have. */
export async function infoFromLeader(
  bus: Bus,
  stream: string,
  options: { subjects_filter?: string } = {},
): Promise<StreamInfo> {
  const info = await (await managerOf(bus)).streams.info(stream, options);
  if (info.config.num_replicas > 1 && !info.cluster?.leader) {
    throw new Unavailable(`the cluster has no leader for ${stream}`);
  }
  return info;
}

/** The place of a stream's newest message. */
export async function endOf(
  bus: Bus,
  { name }: StreamName,
): Promise<{ streamCreated: string; streamSeq: number }> {
  if (bus.address.joined) return askRelay(bus, "relay-end", { stream: name });
  const { created, state } = await infoFromLeader(bus, name);
  return { streamCreated: created, streamSeq: state.last_seq };
}

/** From the leader. Zero if the subject holds nothing. */
export async function lastSeqOn(bus: Bus, { name }: StreamName, subject: string): Promise<number> {
  if (bus.address.joined) return (await askRelay(bus, "relay-last", { stream: name, subject })).seq;
  const last = await (await managerOf(bus)).streams.getMessage(name, { last_by_subj: subject });
  return last?.seq ?? 0;
}

/** Stores a value if the subject's last message is at `after`. Gives its place, or else null. */
export async function publishAfter(
  bus: Bus,
  subject: string,
  value: unknown,
  after: number,
): Promise<number | null> {
  if (bus.address.joined) return (await askRelay(bus, "relay-append", { entry: value, after })).seq;
  try {
    const expect = { lastSubjectSequence: after };
    return (await clientOf(bus).publish(subject, JSON.stringify(value), { expect })).seq;
  } catch (error) {
    if (isLostRace(error)) return null;
    throw error;
  }
}

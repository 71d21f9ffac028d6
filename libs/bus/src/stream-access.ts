import { Unavailable } from "@bestir/protocol";
import type { StreamInfo } from "@nats-io/jetstream";
import type { Bus } from "./connection.ts";
import { clientOf, isFull, isLostRace, isMissingStream, managerOf } from "./jetstream.ts";
import { askRelay } from "./relayed.ts";
import type { StreamName } from "./streams.ts";

/** Null for a stream that does not exist. */
export async function infoOf(
  bus: Bus,
  stream: string,
  filter?: string,
): Promise<StreamInfo | null> {
  return (await managerOf(bus)).streams
    .info(stream, filter === undefined ? {} : { subjects_filter: filter })
    .catch((error: unknown) => (isMissingStream(error) ? null : Promise.reject(error)));
}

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
    // It is no refusal, since a report that waits in the spool is to be tried again.
    if (isFull(error)) throw new Error("The bus's log is full. `bestir prune` makes room.");
    throw error;
  }
}

/** Enough for some retirement marks, and for the entries that get in ahead of them. */
const ROOM = { messages: 100, bytes: 4 * 1024 * 1024 };

/**
 * Lets a full log take a retirement mark. The limit is never lowered again, because a server drops
 * the oldest messages of a stream that it finds above its limit.
 */
export async function makeRoom(bus: Bus, { name }: StreamName): Promise<void> {
  const { config, state } = await infoFromLeader(bus, name);
  // A limit of -1 means none.
  const raised = (limit: number, needed: number): number =>
    limit < 0 ? limit : Math.max(limit, needed);
  await (await managerOf(bus)).streams.update(name, {
    max_msgs: raised(config.max_msgs, state.messages + ROOM.messages),
    max_bytes: raised(config.max_bytes, state.bytes + ROOM.bytes),
  });
}

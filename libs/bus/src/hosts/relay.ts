import { mayWrite, shareOf, withArrival } from "@bestir/core";
import {
  Entry,
  entrySubject,
  firstIssue,
  type Handlers,
  Refusal,
  type RelayedMessage,
  type RelayOperations,
  type ReplyOf,
} from "@bestir/protocol";
import * as z from "zod";
import type { Bus } from "../connection/bus.ts";
import { publishFrame } from "../readers/terminals.ts";
import { Bucket, changeHost } from "../stores/bucket.ts";
import {
  CONTROL,
  ITEMS,
  type StoredMessage,
  type StreamName,
  TERMINAL_EVENTS,
  WAKES,
} from "../stores/stores.ts";
import type { Batch, Feeds } from "./feeds.ts";

const FED: readonly StreamName[] = [ITEMS, WAKES, CONTROL];
/** Those in which every key begins with a host's name. */
const HOSTS_BUCKETS = ["claims", "terminals", "restore"] as const;
/** With the message that takes a page past this, it still fits a bus message. */
const PAGE_SIZE_BYTES = 128 * 1024;
/** No valid entry is as large. One that is goes on without its value, and is set aside. */
const VALUE_SIZE_MAX_BYTES = 800 * 1024;

/** Reads and writes the stores for a joined host, within its share. The server vouches for `host` and `key`. */
export function relayHandlers(
  bus: Bus,
  feeds: Feeds,
  host: string,
  key: string,
): Handlers<RelayOperations> {
  const refuse = (what: string): never => {
    throw new Refusal(`Host ${host} may not ${what}.`);
  };
  const streamNamed = (name: string, among: readonly StreamName[] = FED): StreamName =>
    among.find((stream) => stream.name === name) ?? refuse("read that stream");
  const own = (name: string): string =>
    new RegExp(`^${host}\\.[a-z0-9-]+$`).test(name) ? name : refuse("use another host's key");

  return {
    async "relay-enrol"({ machine }) {
      const arrival = { host, machine, key, ownsBus: false };
      await changeHost(bus, host, (record) => withArrival(record, arrival));
      return {};
    },

    "relay-read": async ({ stream, after, skip }) => {
      const { batches, through } = await feeds.after(host, streamNamed(stream), after);
      return replyWith(host, batches, through, skip);
    },

    async "relay-archive"({ key: name, from }) {
      const messages = await bus.stores.archived(name);
      if (messages === null) return null;
      const isOwn = ({ subject }: StoredMessage): boolean => subject.split(".")[1] === host;
      if (!messages.some(isOwn)) refuse("read that part of the archive");
      const { rows, taken } = pageFor(host, messages.slice(from));
      return { rows, next: from + taken < messages.length ? from + taken : null };
    },

    "relay-end": ({ stream }) => bus.stores.endOf(streamNamed(stream, [...FED, TERMINAL_EVENTS])),

    "relay-last": async ({ stream, subject }) => {
      const named = streamNamed(stream);
      if (subject === named.subjects) return { seq: await feeds.last(host, named) };
      if (!subject.startsWith(`item.${host}.`)) refuse("read that subject");
      return { seq: await bus.stores.lastSeqOn(named, subject) };
    },

    async "relay-append"({ entry: given, after }) {
      const { data: entry, error } = Entry.safeParse(given);
      if (entry === undefined) throw new Refusal(firstIssue(error));
      if (!mayWrite(host, entry)) refuse(`write a ${entry.type} for host ${entry.host}`);
      // As it was given, so that a newer host's fields are kept.
      return { seq: await bus.stores.append(entrySubject(entry), given, after) };
    },

    async "relay-frame"({ terminal, frame }) {
      await publishFrame(bus, host, terminal, frame);
      return {};
    },

    async "relay-get"({ bucket, key: name }) {
      const known = HOSTS_BUCKETS.find((one) => one === bucket) ?? refuse("read that bucket");
      return new Bucket(bus, known, z.json()).get(own(name));
    },

    async "relay-claim"({ key: name, value, revision }) {
      const claims = new Bucket(bus, "claims", z.unknown());
      return { seq: await claims.replace(own(name), value, revision) };
    },
  };
}

/** As many whole batches as fit. Only a first one that is too large by itself is sent in parts. */
function replyWith(
  host: string,
  batches: readonly Batch[],
  through: number,
  skip: number | undefined,
): ReplyOf<RelayOperations["relay-read"]> {
  const messages: RelayedMessage[] = [];
  let room = PAGE_SIZE_BYTES;
  for (const [index, batch] of batches.entries()) {
    const due = batch.messages.slice(index === 0 ? skip : 0);
    const { rows, taken, size } = pageFor(host, due, room);
    if (taken === due.length) {
      messages.push(...rows);
      room -= size;
    } else if (index > 0) {
      return { messages, through: batch.seq - 1 };
    } else if (skip !== undefined) {
      return { messages: rows, through: batch.seq - 1, skip: skip + taken };
    } else {
      // The first release cannot ask for the rest, so it goes without that, and gets the entry itself.
      return { messages: [...rows, ...pageFor(host, due.slice(-1)).rows], through: batch.seq };
    }
  }
  return { messages, through };
}

/** The host's share of as many of the messages as one reply holds, and how many that took. */
function pageFor(
  host: string,
  messages: readonly StoredMessage[],
  room: number = PAGE_SIZE_BYTES,
): { rows: RelayedMessage[]; taken: number; size: number } {
  const rows: RelayedMessage[] = [];
  let [taken, size] = [0, 0];
  for (const { value, ...place } of messages) {
    if (size > room) break;
    taken++;
    const share = shareOf(host, place.subject, value);
    if (share === null) continue;
    const row = { ...place, ...share };
    const bytes = Buffer.byteLength(JSON.stringify(row));
    rows.push(bytes > VALUE_SIZE_MAX_BYTES ? place : row);
    size += bytes;
  }
  return { rows, taken, size };
}

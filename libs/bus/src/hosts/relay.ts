import { mayWrite, shareOf, withArrival } from "@bestir/core";
import {
  Entry,
  entrySubject,
  firstIssue,
  type Handlers,
  Refusal,
  type RelayOperations,
} from "@bestir/protocol";
import * as z from "zod";
import type { Bus } from "../connection/bus.ts";
import { publishFrame } from "../readers/terminals.ts";
import { Bucket, changeHost } from "../stores/bucket.ts";
import { CONTROL, ITEMS, type StreamName, TERMINAL_EVENTS, WAKES } from "../stores/stores.ts";
import { StreamPages } from "./stream-pages.ts";

const STREAMS: readonly StreamName[] = [ITEMS, WAKES, CONTROL, TERMINAL_EVENTS];
/** Those in which every key begins with a host's name. */
const HOSTS_BUCKETS = ["claims", "terminals", "restore"] as const;
/** With the message that takes a page past this, it still fits a bus message. */
const PAGE_SIZE_BYTES = 128 * 1024;
/** No valid entry is as large. One that is goes on without its value, and is set aside. */
const VALUE_SIZE_MAX_BYTES = 800 * 1024;

/** Reads and writes the stores for joined hosts, each within its own share. */
export class Relay {
  readonly #bus: Bus;
  readonly #pages: StreamPages;

  constructor(bus: Bus) {
    this.#bus = bus;
    this.#pages = new StreamPages(bus);
  }

  /** `host` and `key` are those that the server vouches for. */
  handlersFor(host: string, key: string): Handlers<RelayOperations> {
    const bus = this.#bus;
    const refuse = (what: string): never => {
      throw new Refusal(`Host ${host} may not ${what}.`);
    };
    const streamNamed = (name: string): StreamName =>
      STREAMS.find((stream) => stream.name === name) ?? refuse("read that stream");
    const own = (name: string): string =>
      new RegExp(`^${host}\\.[a-z0-9-]+$`).test(name) ? name : refuse("use another host's key");

    return {
      async "relay-enrol"({ machine }) {
        const arrival = { host, machine, key, ownsBus: false };
        await changeHost(bus, host, (record) => withArrival(record, arrival));
        return {};
      },

      "relay-read": async ({ stream, after }) => {
        const messages = [];
        let through = after;
        let size = 0;
        for (const { value, ...place } of await this.#pages.after(streamNamed(stream), after)) {
          through = place.seq;
          const share = shareOf(host, place.subject, value);
          if (share === null) continue;
          const bytes = Buffer.byteLength(JSON.stringify(share));
          messages.push(bytes > VALUE_SIZE_MAX_BYTES ? place : { ...place, ...share });
          size += bytes;
          if (size > PAGE_SIZE_BYTES) break;
        }
        return { messages, through };
      },

      "relay-end": ({ stream }) => bus.stores.endOf(streamNamed(stream)),

      async "relay-last"({ stream, subject }) {
        const named = streamNamed(stream);
        const allowed = subject === named.subjects || subject.startsWith(`item.${host}.`);
        return {
          seq: await bus.stores.lastSeqOn(named, allowed ? subject : refuse("read that subject")),
        };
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
        return (await Bucket.open(bus, known, z.json())).get(own(name));
      },

      async "relay-claim"({ key: name, value, revision }) {
        const claims = await Bucket.open(bus, "claims", z.unknown());
        return { seq: await claims.replace(own(name), value, revision) };
      },
    };
  }
}

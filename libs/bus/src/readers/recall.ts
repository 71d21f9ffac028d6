import {
  type Group,
  groupsOutOfMemory,
  isInMemory,
  type Ledger,
  type Logged,
  NotInMemory,
} from "@bestir/core";
import { Entry, holdsAnId, NotFound, Refusal, Wake } from "@bestir/protocol";
import type * as z from "zod";
import type { Bus } from "../connection/bus.ts";
import type { StoredMessage } from "../stores/stores.ts";

/** A group that was only read is forgotten again after this long, or once these many messages are newer. */
const KEPT_FOR_MS = 60_000;
const KEPT_MESSAGES_MAX = 20_000;
/** Well within the time that a caller waits. */
const SEARCH_MAX_MS = 3_000;

/** Brings archived groups back into a ledger, for as long as they are needed. */
export class Recall {
  readonly #bus: Bus;
  readonly #ledger: Ledger;
  readonly #reading = new Map<Group, Promise<void>>();
  /** Oldest first. */
  readonly #kept = new Map<Group, { messages: number; expiry: NodeJS.Timeout }>();
  /** What each piece of work that is under way has asked for. */
  readonly #inUse = new Set<Set<Group>>();
  readonly #lost = new WeakSet<Group>();

  constructor(bus: Bus, ledger: Ledger) {
    this.#bus = bus;
    this.#ledger = ledger;
  }

  /** What is to be read before the entry can be applied, if anything. */
  before(entry: Entry): Promise<unknown> | undefined {
    const groups = this.#ledger.reopenFor(entry).filter((group) => !this.#lost.has(group));
    return groups.length === 0 ? undefined : Promise.all(groups.map((group) => this.#read(group)));
  }

  /** Whether the group has been looked for, and was not in the archive. */
  hasLost(group: Group): boolean {
    return this.#lost.has(group);
  }

  /** Runs `work`, and again from its start each time that it turns out to need an archived session. */
  async during<T>(work: () => T | Promise<T>): Promise<T> {
    const used = new Set<Group>();
    this.#inUse.add(used);
    try {
      for (;;) {
        try {
          return await work();
        } catch (error) {
          const id = await this.#wantedBy(error, used);
          if (id === null) throw error;
          await this.#bringBack(id, used);
        }
      }
    } finally {
      this.#inUse.delete(used);
      if (used.size > 0) this.#makeRoom();
    }
  }

  async #wantedBy(error: unknown, used: Set<Group>): Promise<string | null> {
    if (error instanceof NotInMemory) return error.session;
    if (!(error instanceof NotFound && holdsAnId(error.reference ?? ""))) return null;
    return this.#bus.isDirect ? this.#search(error, used) : null;
  }

  /** No row names an item or a wake. This gives a session of the newest group that has such an id. */
  async #search({ reference, message }: NotFound, used: Set<Group>): Promise<string | null> {
    const deadline = performance.now() + SEARCH_MAX_MS;
    const groups = groupsOutOfMemory(this.#ledger).filter((group) => !used.has(group));
    for (const group of groups.sort((a, b) => b.storedAt - a.storedAt)) {
      if (performance.now() > deadline) {
        throw new NotFound(`${message} Only the newest of the archive was searched for it.`);
      }
      const bytes = await this.#bus.direct.archive.bytesOf(group.key, "log");
      const own = group.sessions.find(({ id }) => this.#ledger.archived.get(id)?.group === group);
      if (own && bytes?.includes(JSON.stringify(reference))) return own.id;
    }
    return null;
  }

  async #bringBack(id: string, used: Set<Group>): Promise<void> {
    const group = this.#ledger.archived.get(id)?.group;
    if (group === undefined) return;
    used.add(group);
    await this.#read(group);
    if (this.#ledger.sessions.has(id) || this.#ledger.archived.get(id)?.group !== group) return;
    throw new Refusal(
      `The archive no longer has session ${id}. If it was not pruned just now, run \`bestir doctor\`.`,
    );
  }

  #read(group: Group): Promise<void> {
    if (isInMemory(group)) return Promise.resolve();
    const reading =
      this.#reading.get(group) ?? this.#restore(group).finally(() => this.#reading.delete(group));
    this.#reading.set(group, reading);
    return reading;
  }

  async #restore(group: Group): Promise<void> {
    const messages = await this.#bus.stores.archived(group.key);
    if (messages === null) return void this.#lost.add(group);
    this.#ledger.restore(group, parsed(messages, "item.", Entry), parsed(messages, "wake.", Wake));
    const expiry = setTimeout(() => this.#forget(group) || expiry.refresh(), KEPT_FOR_MS).unref();
    this.#kept.set(group, { messages: messages.length, expiry });
  }

  #makeRoom(): void {
    let newer = 0;
    for (const [group, { messages }] of [...this.#kept].reverse()) {
      if (newer > KEPT_MESSAGES_MAX) this.#forget(group);
      newer += messages;
    }
  }

  /** False if it is in use. */
  #forget(group: Group): boolean {
    if ([...this.#inUse].some((used) => used.has(group))) return false;
    clearTimeout(this.#kept.get(group)?.expiry);
    this.#kept.delete(group);
    this.#ledger.forget(group);
    return true;
  }
}

function parsed<T>(
  messages: readonly StoredMessage[],
  prefix: string,
  schema: z.ZodType<T>,
): Logged<T>[] {
  return messages
    .filter(({ subject }) => subject.startsWith(prefix))
    .map(({ seq, at, value }) => ({ seq, at, value: schema.parse(value) }));
}

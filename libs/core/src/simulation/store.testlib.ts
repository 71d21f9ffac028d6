import { Entry, entrySubject, Wake, wakeSubject } from "@bestir/protocol";
import { REPEAT } from "../ledger/archived.ts";
import { Ledger } from "../ledger/ledger.ts";
import { archivedGroup, closedGroups } from "../ledger/retention.ts";
import { affectedBy } from "../sessions/waiting.ts";

/** The two logs, in which each subject is written once, and the archive. */
export class Store {
  /** Marks are among them, and all that has been purged still is. */
  entries = [];
  wakes = [];
  /** By the key of a group. */
  archive = new Map();
  /** What a mark lets go from the logs, in the order of purging, and what has gone. */
  toPurge = [];
  purged = new Set();
  /** What was stored on a subject that a purge had freed. */
  repeats = new Set();
  #subjects = new Map();

  /** The entries, with a blank in the place of each repeat. */
  get facts() {
    if (this.repeats.size === 0) return this.entries;
    return this.entries.map((entry) => (this.repeats.has(entry) ? {} : entry));
  }

  put(log, subject, value) {
    if (this.#subjects.has(subject) && !this.purged.has(this.#subjects.get(subject))) return false;
    if (this.#subjects.has(subject)) this.repeats.add(value);
    this.#subjects.set(subject, value);
    log.push(value);
    return true;
  }

  purge(count) {
    for (const value of this.toPurge.splice(0, count)) this.purged.add(value);
  }
}

/** One service's copy of the ledger. It may lag behind either log, but not behind its own writes. */
export class View {
  ledger = new Ledger();
  /** The sessions that a change has given cause to look at, as a wake-router is told of them. */
  touched = new Set();
  #store;
  #entries = 0;
  #wakes = 0;
  #neverForgets;
  /** What it has found to count for nothing, since the archive has its subject. */
  repeats = new Set();

  /** One that `neverForgets` passes over the marks, and has read everything before it was purged. */
  constructor(store, { wakesFirst = false, neverForgets = false } = {}) {
    this.#store = store;
    this.#neverForgets = neverForgets;
    if (wakesFirst) this.read(0, Infinity);
    this.catchUp();
  }

  /** From the archive if need be, as a request does. */
  get(id) {
    const group = this.ledger.archived.get(id)?.group;
    if (group) this.#restore(group);
    return this.ledger.sessions.get(id);
  }

  catchUp() {
    this.read(Infinity, Infinity);
    return this;
  }

  read(entries, wakes) {
    const store = this.#store;
    for (const entry of store.entries.slice(this.#entries, this.#entries + entries)) {
      this.#entries++;
      if (entry.type === "archive") {
        if (!this.#neverForgets) this.ledger.archive(entry);
      } else if (this.#isThere(entry)) {
        for (const group of this.ledger.reopenFor(entry)) this.#restore(group);
        this.#fits(entry, this.ledger.applyEntry(entry, this.#entries));
        this.#touch(entry.session);
      }
    }
    for (const wake of store.wakes.slice(this.#wakes, this.#wakes + wakes)) {
      this.#wakes++;
      if (!this.#isThere(wake)) continue;
      this.#fits(wake, this.ledger.applyWake(wake, this.#wakes));
      this.#touch(wake.session);
    }
  }

  /** The entries that it has read. */
  get entries() {
    return this.#store.facts.slice(0, this.#entries);
  }

  append(entry) {
    const value = Entry.parse(entry);
    const stored = this.#store.put(this.#store.entries, entrySubject(entry), value);
    this.read(Infinity, 0);
    return stored && !this.repeats.has(value);
  }

  mint(wake) {
    this.#store.put(this.#store.wakes, wakeSubject(wake), Wake.parse(wake));
    this.read(0, Infinity);
  }

  /** Archives every closed group. A mark is stored only at the end of the log, as it was seen. */
  archiveClosed() {
    const store = this.#store;
    this.read(Infinity, 0);
    const id = `m${store.entries.length}`;
    const groups = closedGroups(this.ledger, new Set()).map((group) => {
      const isOwn = ({ value }) => group.some((session) => session.id === value.session);
      const logged = (log) => log.map((value, at) => ({ value, seq: at + 1, at: value.at }));
      const entries = logged(store.entries).filter(isOwn);
      const wakes = logged(store.wakes.slice(0, this.#wakes)).filter(isOwn);
      store.archive.set(`${id}.${group[0].id}`, { entries, wakes });
      const dispatches = entries.filter(({ value }) => value.type === "dispatch");
      store.toPurge.push(...[...dispatches, ...wakes, ...entries].map(({ value }) => value));
      return archivedGroup(this.ledger, group);
    });
    if (groups.length > 0)
      store.entries.push({ type: "archive", id, wakesThrough: this.#wakes, groups });
  }

  forgetWhatWasOnlyRead() {
    for (const { group } of this.ledger.archived.values()) this.ledger.forget(group);
  }

  #restore(group) {
    const { entries, wakes } = this.#store.archive.get(group.key);
    this.ledger.restore(group, entries, wakes);
  }

  #isThere(value) {
    return !(this.#neverForgets ? this.#store.repeats : this.#store.purged).has(value);
  }

  /** What a purge has left of a tree fits nothing, until its mark is read. */
  #fits(value, misfit) {
    if (misfit === REPEAT) this.repeats.add(value);
    const isLeftOver = this.#store.toPurge.includes(value);
    if (misfit !== null && misfit !== REPEAT && !isLeftOver) {
      throw new Error(`${misfit}: ${JSON.stringify(value)}`);
    }
  }

  #touch(id) {
    const session = this.ledger.sessions.get(id);
    for (const affected of session ? affectedBy(session) : []) this.touched.add(affected);
  }
}

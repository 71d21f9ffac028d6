import { Entry, entrySubject, Wake, wakeSubject } from "@bestir/protocol";
import { Ledger } from "../ledger/ledger.ts";
import { affectedBy } from "../sessions/waiting.ts";

/** The two logs, in which each subject is written once. */
export class Store {
  entries = [];
  wakes = [];
  #subjects = new Set();

  put(log, subject, value) {
    if (this.#subjects.has(subject)) return false;
    this.#subjects.add(subject);
    log.push(value);
    return true;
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

  constructor(store, { wakesFirst = false } = {}) {
    this.#store = store;
    if (wakesFirst) this.read(0, Infinity);
    this.catchUp();
  }

  get(id) {
    return this.ledger.sessions.get(id);
  }

  catchUp() {
    this.read(Infinity, Infinity);
    return this;
  }

  read(entries, wakes) {
    const store = this.#store;
    for (const entry of store.entries.slice(this.#entries, this.#entries + entries)) {
      fits(entry, this.ledger.applyEntry(entry, ++this.#entries));
      this.#touch(entry.session);
    }
    for (const wake of store.wakes.slice(this.#wakes, this.#wakes + wakes)) {
      this.#wakes++;
      fits(wake, this.ledger.applyWake(wake));
      this.#touch(wake.session);
    }
  }

  /** The entries that it has read. */
  get entries() {
    return this.#store.entries.slice(0, this.#entries);
  }

  #touch(id) {
    const session = this.get(id);
    for (const affected of session ? affectedBy(session) : []) this.touched.add(affected);
  }

  append(entry) {
    const stored = this.#store.put(this.#store.entries, entrySubject(entry), Entry.parse(entry));
    this.read(Infinity, 0);
    return stored;
  }

  mint(wake) {
    this.#store.put(this.#store.wakes, wakeSubject(wake), Wake.parse(wake));
    this.read(0, Infinity);
  }
}

function fits(value, misfit) {
  if (misfit !== null) throw new Error(`${misfit}: ${JSON.stringify(value)}`);
}

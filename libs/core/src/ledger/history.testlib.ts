import { DEFAULT_EXITS, Entry, Wake } from "@bestir/protocol";
import { nextRuling } from "../sessions/outcomes.ts";
import { wakesDue } from "../wakes/wakes.ts";
import { Ledger } from "./ledger.ts";

/** Writes a fleet's two logs by hand. A session's first item is `<session>-1`, and so on. */
export class History {
  ledger = new Ledger();
  entries = [];
  now = 1_000_000;
  #count = 0;

  get(id) {
    return this.ledger.sessions.get(id);
  }

  add(entry) {
    this.entries.push(Entry.parse(entry));
    const misfit = this.ledger.applyEntry(this.entries.at(-1), this.entries.length);
    if (misfit !== null) throw new Error(misfit);
    return this;
  }

  write(session, fields, item = `${session}-1`) {
    return this.add({ v: 1, host: "here", session, item, at: this.now, ...fields });
  }

  dispatch(id, { prompt = "task", checks, exits, ...spec } = {}) {
    const defaults = {
      name: id,
      agent: "claude",
      args: [],
      cwd: "/",
      parent: null,
      subscribe: "results",
      exits: { ...DEFAULT_EXITS, ...exits },
    };
    return this.write(id, {
      type: "dispatch",
      prompt,
      from: null,
      checks,
      spec: { ...defaults, ...spec },
    });
  }

  send(id, prompt = "more") {
    const item = `${id}-${this.get(id).items.length + 1}`;
    return this.write(id, { type: "dispatch", prompt, from: null }, item);
  }

  /** Dispatches a session and has its first item recorded and answered. */
  running(id, spec) {
    return this.dispatch(id, spec)
      .attempt(id, [`${id}-1`], "cold")
      .receipt(id)
      .answer(id);
  }

  attempt(id, messages, via = "warm", fields = {}) {
    const attempt = this.get(id).attempts.length + 1;
    const terminal = via === "cold" ? `t${attempt}` : this.get(id).launch.terminal;
    this.write(id, {
      type: "attempt",
      attempt,
      via,
      epoch: 1,
      terminal,
      conversation: "c",
      messages,
      ...fields,
    });
    return via === "cold" ? this.write(id, { type: "start", terminal, pid: 7 }) : this;
  }

  receipt(id) {
    return this.write(id, {
      type: "receipt",
      attempt: this.get(id).attempts.length,
      conversation: "c",
    });
  }

  answer(id) {
    return this.write(id, { type: "answer", attempt: this.get(id).attempts.length });
  }

  miss(id) {
    const attempt = this.get(id).attempts.length;
    return this.write(id, { type: "miss", attempt, counts: true, reason: "died" });
  }

  exit(id, midTurn = false) {
    const { terminal } = this.get(id).launch;
    return this.write(id, {
      type: "exit",
      terminal,
      code: null,
      signal: 9,
      conversation: "c",
      midTurn,
    });
  }

  report(id, kind, text = "", { item, ...fields } = {}) {
    const report = { type: "report", id: `r${++this.#count}`, kind, text, by: "agent", ...fields };
    return this.write(id, report, item);
  }

  abort(id) {
    const abort = { type: "abort", id: `a${++this.#count}`, from: null, force: false };
    return this.write(id, abort, this.get(id).items.at(-1).id);
  }

  /** Does what the wake-router would, until nothing more is due. */
  route() {
    for (let changed = true; changed; ) {
      changed = false;
      for (const session of this.ledger.sessions.values()) {
        const ruling = nextRuling(session, this.now);
        if (ruling !== null) this.add(ruling);
        const wakes = wakesDue(session, this.now);
        for (const wake of wakes) this.ledger.applyWake(Wake.parse(wake));
        changed ||= ruling !== null || wakes.length > 0;
      }
    }
    return this;
  }

  outcomes(id) {
    return this.get(id).items.map(({ outcome }) => outcome?.kind ?? null);
  }

  /** Each wake's kind, with the reason if it is suppressed. */
  wakes(id) {
    return [...this.get(id).wakes.values()].map(({ kind, suppressed }) =>
      suppressed === null ? kind : `${kind}: ${suppressed}`,
    );
  }
}

/** A running parent with one running child. */
export function family(child = {}, parent = {}) {
  return new History().running("parent", parent).running("child", { parent: "parent", ...child });
}

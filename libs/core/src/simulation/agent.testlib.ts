import assert from "node:assert";
import { messageIdsIn } from "../wakes/turn.ts";

/** One session's conversation, and the process that it has for now. */
export class Agent {
  /** Its transcript: the id of each message that went in, and whether a reply followed. */
  heard = new Map();
  /** The item that its reports are about. */
  item = null;
  process = null;
  #midTurn = false;
  #turnEnd = null;
  #world;

  constructor(world, id) {
    this.#world = world;
    this.id = id;
  }

  get isAlive() {
    return this.process?.terminal.exit === null;
  }

  launch(id, text) {
    assert(!this.isAlive, `${this.id} was given a second process`);
    this.#world.onLaunch?.(this.id);
    const { now } = this.#world;
    const terminal = { id, pid: 7, viewers: 0, startedAt: now, exit: null };
    this.process = { terminal, state: null, letters: new Map(), unread: text, activeAt: now };
  }

  post(letter, text) {
    if (!this.isAlive || this.process.letters.has(letter)) return;
    this.process.letters.set(letter, "posted");
    this.process.mail = { letter, text };
  }

  die(signal) {
    if (!this.isAlive) return;
    this.process.terminal = { ...this.process.terminal, exit: { code: null, signal } };
  }

  release() {
    assert(!this.isAlive, `the terminal of ${this.id} was released while it ran`);
    this.process = null;
  }

  reading(messages) {
    const answers = messages.map((id) => this.heard.get(id));
    const found = { conversation: "c", answered: !answers.includes(false) };
    return {
      found: answers.includes(undefined) ? null : found,
      midTurn: this.#midTurn,
      turnEnd: this.#turnEnd,
      toolCalls: 1,
    };
  }

  /**
   * Takes a letter, records it, or does one thing in its turn, so that it can die between any two.
   * `work` gives the turn's final message, or null to go on. False if it is at rest.
   */
  move(work) {
    const { process } = this;
    if (!this.isAlive) return false;
    if (process.unread !== null) {
      for (const id of messageIdsIn(process.unread)) {
        assert(!this.heard.has(id), `${this.id} heard ${id} twice`);
        this.heard.set(id, false);
      }
      process.unread = null;
      this.#midTurn = true;
      this.#turnEnd = null;
      this.#enter("thinking");
    } else if (process.state.state === "thinking") {
      for (const id of this.heard.keys()) this.heard.set(id, true);
      const text = work();
      if (text !== null) {
        this.#midTurn = false;
        this.#turnEnd = { text, byModel: true };
        this.#enter("waiting");
      }
    } else if (process.mail) {
      process.letters.set(process.mail.letter, "taken");
      process.unread = process.mail.text;
      process.mail = null;
      this.#enter("thinking");
    } else return false;
    process.activeAt = this.#world.now;
    return true;
  }

  #enter(state) {
    this.process.state = { state, since: this.#world.now, conversation: "c" };
  }
}

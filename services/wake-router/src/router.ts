import type { Replica } from "@bestir/bus";
import { nextRuling, type Session, wakesDue } from "@bestir/core";
import { type Logger, SerialQueues } from "@bestir/host";

/** Writes the outcomes and wakes that the log calls for. Any number of routers may do so at once. */
export class Router {
  readonly #queues = new SerialQueues();
  readonly #replica: Replica;
  readonly #log: Logger;

  constructor(replica: Replica, log: Logger) {
    this.#replica = replica;
    this.#log = log;
  }

  /** Runs `write`, if given, with nothing else going on for the session, then decides what is due. */
  settle(id: string, write?: () => Promise<unknown>): Promise<void> {
    return this.#queues.run(id, async () => {
      await write?.();
      const session = this.#replica.ledger.sessions.get(id);
      if (session === undefined) return;
      await this.#rule(session);
      await this.#mint(session);
    });
  }

  async #rule(session: Session): Promise<void> {
    for (;;) {
      const ruling = nextRuling(session, Date.now());
      if (ruling === null) return;
      if (!(await this.#replica.append(ruling))) continue;
      const result = ruling.type === "outcome" ? ruling.kind : "refused";
      this.#log.info({ session: session.id, item: ruling.item, result }, "decided");
    }
  }

  async #mint(session: Session): Promise<void> {
    const parent = this.#replica.ledger.parentOf(session);
    for (const wake of wakesDue(session, parent, Date.now())) {
      if (!(await this.#replica.mint(wake))) continue;
      const { id, suppressed } = wake;
      this.#log.info({ wake: id, session: wake.session, suppressed }, "minted");
    }
  }
}

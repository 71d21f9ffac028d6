import type { Bus, Control, Replica } from "@bestir/bus";
import {
  abortForHalt,
  abortForSuccessor,
  nextRuling,
  oneLine,
  planEntries,
  reviewerEntries,
  type Session,
  wakesDue,
} from "@bestir/core";
import {
  type Entry,
  HALT_KEY,
  type HaltMode,
  haltModeOf,
  messageOf,
  OutcomeKind,
  type Wake,
} from "@bestir/protocol";
import { type Logger, SerialQueues } from "@bestir/runtime";
import { askHost } from "../hosts.ts";

const CAUSE_LENGTH_MAX = 200;

/** Writes the outcomes and wakes that the log calls for. Any number of routers may do so at once. */
export class Router {
  readonly control: Control;
  readonly #queues = new SerialQueues();
  readonly #bus: Bus;
  readonly #replica: Replica;
  readonly #log: Logger;

  constructor(bus: Bus, replica: Replica, control: Control, log: Logger) {
    this.control = control;
    this.#bus = bus;
    this.#replica = replica;
    this.#log = log;
  }

  get halt(): HaltMode {
    return haltModeOf(this.control.values.get(HALT_KEY));
  }

  /** Runs `write`, if given, with nothing else going on for the session, then decides what is due. */
  settle(id: string, write?: () => Promise<unknown>): Promise<void> {
    return this.#queues.run(id, async () => {
      await write?.();
      const session = this.#replica.ledger.sessions.get(id);
      if (session === undefined) return;
      const abort =
        abortForSuccessor(session, Date.now()) ?? abortForHalt(session, this.halt, Date.now());
      if (abort !== null) await this.#replica.append(abort);
      await this.#store(() => planEntries(session, Date.now()));
      await this.#rule(session);
      await this.#store(() => reviewerEntries(session, Date.now()));
      await this.#mint(session);
    });
  }

  /** As `settle`, with the entry that `decide` gives, if any, as its write. */
  record(id: string, decide: () => Entry | null): Promise<void> {
    return this.settle(id, async () => {
      const entry = decide();
      if (entry !== null) await this.#replica.append(entry);
    });
  }

  /** One entry may call for the next, so this asks until nothing is due or nothing more is stored. */
  async #store(due: () => Entry[]): Promise<void> {
    for (let isNews = true; isNews; ) {
      isNews = false;
      for (const entry of due()) isNews = (await this.#replica.append(entry)) || isNews;
    }
  }

  async #rule(session: Session): Promise<void> {
    for (;;) {
      let ruling = nextRuling(session, Date.now());
      if (ruling?.type === "verdict") {
        // It may rest on a wake that the agent has had and this router has yet to read.
        await this.#replica.catchUp();
        ruling = nextRuling(session, Date.now());
      }
      if (ruling === null) return;
      if (!(await this.#replica.append(ruling))) continue;
      const result = ruling.type === "outcome" ? ruling.kind : ruling.type;
      this.#log.info({ session: session.id, item: ruling.item, result }, "decided");
    }
  }

  async #mint(session: Session): Promise<void> {
    for (const wake of wakesDue(session, Date.now())) {
      if (!(await this.#replica.mint(await withWorktreeNews(this.#bus, session, wake)))) continue;
      const { id, suppressed } = wake;
      this.#log.info({ wake: id, session: wake.session, suppressed }, "minted");
    }
  }
}

/** A wake that tells of an outcome says what is in the child's worktree, or that this is unknown. */
async function withWorktreeNews(bus: Bus, child: Session, wake: Wake): Promise<Wake> {
  const { worktree } = child.spec;
  const isOutcome = OutcomeKind.safeParse(wake.kind).success;
  // A child that never had a launch has no worktree to tell of.
  if (!worktree || !isOutcome || wake.suppressed !== null || child.launch === null) return wake;
  // Work that has landed is named by its commit in the evidence, and its worktree is about to go.
  if (child.itemsById.get(wake.source)?.landed) return wake;
  const news = await askHost(bus, child.host, "worktree-news", { session: child.id }).catch(
    (error: unknown) => ({
      branch: worktree.branch,
      changes: `Its commits are unknown: ${oneLine(messageOf(error), CAUSE_LENGTH_MAX)}`,
    }),
  );
  return { ...wake, worktree: news };
}

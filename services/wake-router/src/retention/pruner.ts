// Pruning has four steps, and after a crash at any of them the next sweep goes on.
//
// 1. A mark that lists the sessions is stored in `ITEMS`, only if nothing else was since the
//   decision. From then on every reader and writer treats them as gone, so a `send` at that moment
//   either lands ahead of the mark and keeps the tree, or is refused.
// 2. The number of messages that stay is stored. Then their dispatches are removed, without which
//   no entry is the source of a wake.
// 3. Their wakes are removed.
// 4. Their receipts and other entries are removed, then their claims.
//
// A prune that finds `ITEMS` full raises its limit by 100 messages, to make room for the mark. Ages
// go by the bus's clock.
import { type Bus, type Control, purgeRetired, type Replica, serverTime } from "@bestir/bus";
import { nextToRetire, prunableTrees, type Session, type Tree } from "@bestir/core";
import { newId } from "@bestir/machine";
import {
  FORMAT_VERSION,
  HOST_KEY_PREFIX,
  HostRecord,
  type Operations,
  type ReplyOf,
  type RequestOf,
  SCHEDULE_KEY_PREFIX,
  Schedule,
} from "@bestir/protocol";
import { type Logger, SerialQueues } from "@bestir/runtime";

const SWEEP_INTERVAL_MIN_MS = 1_000;
const SWEEP_INTERVAL_MAX_MS = 60 * 60_000;

type Prune = Operations["prune"];

export interface PrunerParts {
  readonly bus: Bus;
  readonly replica: Replica;
  readonly control: Control;
  readonly retentionMs: number;
  readonly log: Logger;
}

/** Retires closed trees that are old enough, then removes them. Any number of routers may at once. */
export class Pruner {
  readonly #queue = new SerialQueues();
  readonly #parts: PrunerParts;

  constructor(parts: PrunerParts) {
    this.#parts = parts;
  }

  /** Prunes by the setting. Returns how soon to do so again. */
  async sweep(): Promise<number> {
    const { olderThanMs } = await this.prune({ caller: null, olderThanMs: null, dryRun: false });
    return Math.min(Math.max(olderThanMs, SWEEP_INTERVAL_MIN_MS), SWEEP_INTERVAL_MAX_MS);
  }

  async prune(request: RequestOf<Prune>): Promise<ReplyOf<Prune>> {
    const { replica, bus, retentionMs } = this.#parts;
    const olderThanMs = request.olderThanMs ?? retentionMs;
    const trees = await this.#queue.run("prune", async () => {
      await replica.catchUp();
      // Ages are on the bus's clock alone, since a host's may be a year out.
      const prunable = await this.#chooser((await serverTime(bus)) - olderThanMs);
      return request.dryRun ? prunable() : this.#remove(prunable);
    });
    return { trees: trees.length, sessions: trees.flat().length, olderThanMs };
  }

  /** Gives the way to ask which trees could go, as the ledger stands at the time of asking. */
  async #chooser(cutoff: number): Promise<() => Tree[]> {
    const { replica, control } = this.#parts;
    await control.catchUp();
    const runs = [...control.values].flatMap(([key, value]) => {
      const schedule = key.startsWith(SCHEDULE_KEY_PREFIX) ? Schedule.safeParse(value).data : null;
      return schedule?.plan ? [schedule.starting?.session, schedule.lastRun?.session] : [];
    });
    const removedHosts = [...control.values]
      .filter(
        ([key, value]) =>
          key.startsWith(HOST_KEY_PREFIX) && HostRecord.safeParse(value).data?.removed,
      )
      .map(([key]) => key.slice(HOST_KEY_PREFIX.length));
    return () => {
      // A message that cannot be read here may be live work to a newer Bestir.
      const unread = replica.setAside.map(({ subject }) => subject.split(".")[2]);
      const needed = new Set([...runs, ...unread]);
      const isSpare = (session: Session): boolean =>
        replica.lastStoredAt(session) <= cutoff && !needed.has(session.id);
      return prunableTrees(replica.ledger, isSpare, new Set(removedHosts));
    };
  }

  async #remove(prunable: () => Tree[]): Promise<Tree[]> {
    const { bus, replica, log } = this.#parts;
    const retired: Tree[] = [];
    for (;;) {
      let trees: Tree[] = [];
      await replica.retire(() => {
        trees = nextToRetire(replica.ledger, prunable());
        const sessions = trees.flat().map(({ id }) => id);
        const header = { v: FORMAT_VERSION, id: newId(), at: Date.now() } as const;
        return sessions.length === 0 ? null : { ...header, type: "retirement", sessions };
      });
      if (trees.length === 0) break;
      log.info({ trees: trees.length, sessions: trees.flat().length }, "retired");
      retired.push(...trees);
    }
    await purgeRetired(bus, replica);
    return retired;
  }
}

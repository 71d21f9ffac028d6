// Pruning has four steps, and after a crash at any of them the next sweep goes on.
//
// 1. A mark that lists the sessions is stored in `ITEMS`, only if nothing else was since the
//   decision. From then on every reader and writer treats them as gone, so a `send` at that moment
//   either lands ahead of the mark and keeps the tree, or is refused.
// 2. The number of messages that stay is stored. Then their dispatches are removed, without which
//   no entry is the source of a wake.
// 3. Their wakes are removed.
// 4. Their receipts and other entries are removed, then their claims, and what the archive has.
//
// A prune that finds `ITEMS` full raises its limit by 100 messages, to make room for the mark. Ages
// go by the bus's clock.
import { type Bus, type Control, purgeMarked, type Replica, serverTime } from "@bestir/bus";
import {
  nextToRetire,
  prunableGroups,
  prunableTrees,
  rowOf,
  type SessionRow,
  type Tree,
} from "@bestir/core";
import { newId } from "@bestir/machine";
import {
  FORMAT_VERSION,
  type Operations,
  RETIRED_SESSIONS_MAX,
  type ReplyOf,
  type RequestOf,
} from "@bestir/protocol";
import type { Logger, SerialQueues } from "@bestir/runtime";
import { neededSessions, removedHosts } from "./needed.ts";

const SWEEP_INTERVAL_MIN_MS = 1_000;
const SWEEP_INTERVAL_MAX_MS = 60 * 60_000;

type Prune = Operations["prune"];

export interface RetentionParts {
  readonly bus: Bus;
  readonly replica: Replica;
  readonly control: Control;
  /** Pruning and archiving take turns, since each one's mark would undo the other's decision. */
  readonly turns: SerialQueues;
  readonly log: Logger;
}

/** Retires closed trees that are old enough, then removes them. Any number of routers may at once. */
export class Pruner {
  readonly #parts: RetentionParts;
  readonly #retentionMs: number;

  constructor(parts: RetentionParts, retentionMs: number) {
    this.#parts = parts;
    this.#retentionMs = retentionMs;
  }

  /** Prunes by the setting. Returns how soon to do so again. */
  async sweep(): Promise<number> {
    const { olderThanMs } = await this.prune({ caller: null, olderThanMs: null, dryRun: false });
    return Math.min(Math.max(olderThanMs, SWEEP_INTERVAL_MIN_MS), SWEEP_INTERVAL_MAX_MS);
  }

  async prune(request: RequestOf<Prune>): Promise<ReplyOf<Prune>> {
    const { replica, control, bus, turns } = this.#parts;
    const olderThanMs = request.olderThanMs ?? this.#retentionMs;
    const rows = await turns.run("", async () => {
      await Promise.all([replica.catchUp(), control.catchUp()]);
      // Ages are on the bus's clock alone, since a host's may be a year out.
      const cutoff = (await serverTime(bus)) - olderThanMs;
      if (!request.dryRun) return this.#remove(cutoff);
      const { trees, groups } = this.#prunable(cutoff);
      return [...trees.flat().map(rowOf), ...groups.flat()];
    });
    return { ...countsOf(rows), olderThanMs };
  }

  /** What could go, as the ledger stands now. */
  #prunable(cutoff: number): { trees: Tree[]; groups: SessionRow[][] } {
    const { replica, control } = this.#parts;
    const needed = neededSessions(replica, control);
    const isSpare = ({ id, storedAt }: { id: string; storedAt: number }): boolean =>
      storedAt <= cutoff && !needed.has(id);
    return {
      trees: prunableTrees(replica.ledger, isSpare, removedHosts(control)),
      groups: prunableGroups(replica.ledger, isSpare),
    };
  }

  /** As much of that as one mark holds. */
  #next(cutoff: number): SessionRow[] {
    const { trees, groups } = this.#prunable(cutoff);
    const rows = nextToRetire(this.#parts.replica.ledger, trees).flat().map(rowOf);
    for (const group of groups) {
      if (rows.length + group.length <= RETIRED_SESSIONS_MAX) rows.push(...group);
    }
    return rows;
  }

  async #remove(cutoff: number): Promise<SessionRow[]> {
    const { bus, replica, log } = this.#parts;
    const retired: SessionRow[] = [];
    for (;;) {
      let rows: SessionRow[] = [];
      await replica.mark(() => {
        rows = this.#next(cutoff);
        const sessions = rows.map(({ id }) => id);
        const header = { v: FORMAT_VERSION, id: newId(), at: Date.now() } as const;
        return sessions.length === 0 ? null : { ...header, type: "retirement", sessions };
      });
      if (rows.length === 0) break;
      log.info(countsOf(rows), "retired");
      retired.push(...rows);
    }
    await purgeMarked(bus, replica);
    return retired;
  }
}

function countsOf(rows: readonly SessionRow[]): { trees: number; sessions: number } {
  return { trees: rows.filter(({ parent }) => parent === null).length, sessions: rows.length };
}

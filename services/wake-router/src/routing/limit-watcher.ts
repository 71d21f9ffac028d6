import type { Replica } from "@bestir/bus";
import {
  abortAtLimit,
  abortForLifetime,
  hasBudget,
  hasEnded,
  lifetimeLeftMs,
  type Session,
  treeOf,
} from "@bestir/core";
import type { AbortEntry } from "@bestir/protocol";
import type { SleepLog } from "@bestir/runtime";
import type { Router } from "./router.ts";
import type { SpendingMeter } from "./spending-meter.ts";

export interface LimitParts {
  readonly replica: Replica;
  readonly router: Router;
  readonly meter: SpendingMeter;
  readonly clock: SleepLog;
}

/** Ends work at its hard lifetime, and a tree at its budget. Returns how soon to look again. */
export async function watchLimits(parts: LimitParts, id: string): Promise<number | null> {
  const session = parts.replica.ledger.sessions.get(id);
  if (session === undefined) return null;
  const soonestMs = Math.min(
    await watchLifetime(parts, session),
    await watchBudget(parts, session),
  );
  return Number.isFinite(soonestMs) ? soonestMs : null;
}

async function watchLifetime(parts: LimitParts, session: Session): Promise<number> {
  if (hasEnded(session)) return Infinity;
  const leftMs = (): number => {
    const { now, sleeps } = parts.clock.read();
    return lifetimeLeftMs(session, now, sleeps);
  };
  if (leftMs() > 0) return leftMs();
  await end(parts, session, () => (leftMs() > 0 ? null : abortForLifetime(session, Date.now())));
  return Infinity;
}

async function watchBudget(parts: LimitParts, top: Session): Promise<number> {
  if (!hasBudget(top) || treeOf(top).every(hasEnded)) return Infinity;
  const standing = await parts.meter.standingOf(top);
  if (standing.is !== "spent") return parts.meter.pollMs;
  // Parents go first, so that none is woken to hear that its children went with it.
  for (const session of treeOf(top)) {
    await end(parts, session, () =>
      abortAtLimit(session, standing.limit, standing.reason, Date.now()),
    );
  }
  return Infinity;
}

function end(
  { replica, router }: LimitParts,
  { id }: Session,
  decide: () => AbortEntry | null,
): Promise<void> {
  return router.settle(id, async () => {
    const abort = decide();
    if (abort !== null) await replica.append(abort);
  });
}

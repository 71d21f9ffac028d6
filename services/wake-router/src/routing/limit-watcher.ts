import {
  abortAtLimit,
  abortForLifetime,
  hasBudget,
  hasEnded,
  lifetimeLeftMs,
  type Session,
  treeOf,
} from "@bestir/core";
import type { Context } from "../context.ts";

/** Ends work at its hard lifetime, and a tree at its budget. Returns how soon to look again. */
export async function watchLimits(context: Context, id: string): Promise<number | null> {
  const session = context.replica.ledger.sessions.get(id);
  if (session === undefined) return null;
  const soonestMs = Math.min(
    await watchLifetime(context, session),
    await watchBudget(context, session),
  );
  return Number.isFinite(soonestMs) ? soonestMs : null;
}

async function watchLifetime(context: Context, session: Session): Promise<number> {
  if (hasEnded(session)) return Infinity;
  const leftMs = (): number => {
    const { now, sleeps } = context.clock.read();
    return lifetimeLeftMs(session, now, sleeps);
  };
  if (leftMs() > 0) return leftMs();
  await context.router.record(session.id, () =>
    leftMs() > 0 ? null : abortForLifetime(session, Date.now()),
  );
  return Infinity;
}

async function watchBudget(context: Context, top: Session): Promise<number> {
  if (!hasBudget(top) || treeOf(top).every(hasEnded)) return Infinity;
  const standing = await context.meter.standingOf(top);
  if (standing.is !== "spent") return context.meter.pollMs;
  // Parents go first, so that none is woken to hear that its children went with it.
  for (const session of treeOf(top)) {
    await context.router.record(session.id, () =>
      abortAtLimit(session, standing.limit, standing.reason, Date.now()),
    );
  }
  return Infinity;
}

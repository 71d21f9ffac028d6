import { currentLaunch, type DoneClaim, type Session, wasDecided } from "@bestir/core";
import { noteByProducts, sortChanges } from "@bestir/git";
import type { Environment } from "@bestir/machine";
import type { Finding } from "@bestir/protocol";

const FILES_NAMED_MAX = 20;

/** Runs a command check, and notes what it changes in the session's worktree as nobody's work. */
export async function notingByProducts(
  session: Session,
  { item, report }: DoneClaim,
  env: Environment,
  run: () => Promise<Finding>,
): Promise<Finding> {
  const path = session.spec.worktree?.path;
  if (path === undefined) return run();
  // Once the work is committed, nothing that is left is part of it.
  const own = item.submissions.has(report.id)
    ? []
    : (await sortChanges(path, env, (id) => wasDecided(session, id))).own;
  const wasRunning = currentLaunch(session) !== null;
  const { length: attempts } = session.attempts;
  const finding = await run();
  const during = wasRunning || session.attempts.length > attempts ? report.id : undefined;
  const leftOut = await noteByProducts(path, env, { own, during });
  return leftOut.length > 0 ? { ...finding, leftOut: leftOut.slice(0, FILES_NAMED_MAX) } : finding;
}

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
  const before = item.submissions.has(report.id)
    ? { own: [] }
    : await sortChanges(path, env, (id) => wasDecided(session, id)).catch(() => null);
  // Where git cannot list the changes it cannot commit them either, and the check is still of use.
  if (before === null) return run();
  const wasRunning = currentLaunch(session) !== null;
  const { length: attempts } = session.attempts;
  const finding = await run();
  const during = wasRunning || session.attempts.length > attempts ? report.id : undefined;
  const leftOut = await noteByProducts(path, env, { own: before.own, during }).catch(() => []);
  return leftOut.length > 0 ? { ...finding, leftOut: leftOut.slice(0, FILES_NAMED_MAX) } : finding;
}

import type { Bus } from "@bestir/bus";
import { oneLine, type Session } from "@bestir/core";
import {
  hostOperations,
  hostSubject,
  messageOf,
  OutcomeKind,
  type Wake,
  WORKTREE_NEWS_TIMEOUT_MS,
} from "@bestir/protocol";

const CAUSE_LENGTH_MAX = 200;

/** A wake that tells of an outcome says what is in the child's worktree, or that this is unknown. */
export async function withWorktreeNews(bus: Bus, child: Session, wake: Wake): Promise<Wake> {
  const { worktree } = child.spec;
  const isOutcome = OutcomeKind.safeParse(wake.kind).success;
  // A child that never had a launch has no worktree to tell of.
  if (!worktree || !isOutcome || wake.suppressed !== null || child.launch === null) return wake;
  const subject = hostSubject(child.host, "worktree-news");
  const request = { session: child.id };
  const news = await bus
    .request(subject, hostOperations["worktree-news"], request, WORKTREE_NEWS_TIMEOUT_MS)
    .catch((error: unknown) => ({
      branch: worktree.branch,
      changes: `Its commits are unknown: ${oneLine(messageOf(error), CAUSE_LENGTH_MAX)}`,
    }));
  return { ...wake, worktree: news };
}

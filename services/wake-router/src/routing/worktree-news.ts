import type { Bus } from "@bestir/bus";
import { oneLine, type Session } from "@bestir/core";
import { messageOf, OutcomeKind, type Wake } from "@bestir/protocol";
import { askHost } from "../hosts.ts";

const CAUSE_LENGTH_MAX = 200;

/** A wake that tells of an outcome says what is in the child's worktree, or that this is unknown. */
export async function withWorktreeNews(bus: Bus, child: Session, wake: Wake): Promise<Wake> {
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

// Where an item's work is to land, and whether it has. A landing is the item's last check, so an
// item is done only once it has landed, and a conflict goes back to its author as any failure does.
import type { RepositoryDefaults, Target, Worktree } from "@bestir/protocol";
import type { Item, Session } from "../ledger/state.ts";

const LANDING_PREFIX = "land:";

export function targetName({ remote, branch }: Target): string {
  return remote === null ? branch : `${remote}/${branch}`;
}

/** Whether a backlog's `land:` says that the task lands nowhere. */
export function isNowhere(land: string | undefined): boolean {
  return /^(none|no|false)$/i.test(land ?? "");
}

/** Whether work goes by way of a pull request, and how. Its own flags come before its repository's. */
export function pullRequestWish(
  own: { pr?: boolean | undefined; autoMerge?: boolean | undefined },
  repository: RepositoryDefaults = {},
): Target["pr"] {
  const isWanted = own.pr ?? (own.autoMerge || (repository.pr ?? repository.auto_merge));
  return isWanted ? { autoMerge: own.autoMerge ?? repository.auto_merge ?? false } : undefined;
}

/** Once a session lands its work, it lands its follow-ups too. */
export function targetOf(item: Item): Target | null {
  for (let one: Item | null = item; one !== null; one = one.previous) {
    if (one.dispatch.land !== undefined) return one.dispatch.land;
  }
  return null;
}

/** How a landing is named among an item's checks. Nobody can give such a check by hand. */
export function landingCheck(target: Target): string {
  return `${LANDING_PREFIX}${targetName(target)}`;
}

export function isLandingCheck(check: string): boolean {
  return check.startsWith(LANDING_PREFIX);
}

export function isReviewCheck(check: string): boolean {
  return check.startsWith("review:");
}

/** The commit that the session's work last landed as, up to this item. */
export function landedOf(session: Session, upTo?: Item): string | null {
  const items = session.items.slice(0, (upTo?.position ?? Infinity) + 1);
  return items.findLast(({ landed }) => landed !== null)?.landed?.commit ?? null;
}

/** Its worktree, with the base that was read when it was last made. */
export function worktreeOf({ spec: { worktree }, attempts }: Session): Worktree | undefined {
  const base = attempts.findLast(({ entry }) => entry.base !== undefined)?.entry.base;
  return worktree && base !== undefined ? { ...worktree, base } : worktree;
}

/** For each time that its work has landed, two commits between which that work is all the change. */
export function landedRanges({ items }: Session): { from: string; to: string }[] {
  return items.flatMap((item) => {
    const { landed, candidates } = item;
    if (landed === null) return [];
    const nothing = { from: landed.commit, to: landed.commit };
    if (!targetOf(item)?.pr) {
      const moved = candidates.findLast(({ commit }) => commit === landed.commit);
      return moved ? { from: moved.onto, to: moved.commit } : nothing;
    }
    // GitHub makes a commit of its own of what was pushed.
    const pushed = candidates.findLast(({ report }) => report === landed.report)?.commit;
    // A later `done` for the same commit may have found it in the target already.
    const first = items.flatMap((one) => one.candidates).find(({ commit }) => commit === pushed);
    return first ? { from: first.onto, to: first.commit } : nothing;
  });
}

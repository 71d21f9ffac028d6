import {
  hasEnded,
  headerFor,
  latestItem,
  nameOf,
  pullRequestWish,
  refuseOwnTarget,
  resolveSession,
  type Session,
  targetName,
  targetOf,
} from "@bestir/core";
import { Refusal, type Target, type Worktree } from "@bestir/protocol";
import type { Context, HandlersOf } from "../context.ts";
import { askHost } from "../hosts.ts";

/** `bestir land`: an item that asks nothing of the agent, and is done when its work has landed. */
export function landRequests({ bus, replica, router }: Context): HandlersOf<"land"> {
  return {
    async land({ caller, id: item, target, into, checks = [], ...own }) {
      const session = resolveSession(replica.ledger, target, caller);
      const { id, host, spec } = session;
      if (!session.itemsById.has(item)) {
        if (router.halt === "stop") {
          throw new Refusal("The fleet is stopped, so nothing lands. Run `bestir halt off` first.");
        }
        const worktree = landableWorktree(session);
        const cwd = worktree.repository;
        const standing = targetOf(latestItem(session));
        // Work goes on by the way that it went before, and otherwise by its repository's.
        const usual = standing
          ? { land: targetName(standing), pr: !!standing.pr, auto_merge: standing.pr?.autoMerge }
          : await askHost(bus, host, "repository", { cwd });
        const pr = pullRequestWish(own, usual);
        const land = into ?? usual.land ?? (pr ? undefined : baseBranchOf(session, worktree));
        const asked = { checks, cwd, session: id, land, pr, withDefaults: true };
        const { gate } = await askHost(bus, host, "terms", asked);
        if (gate?.land === undefined || (pr && !gate.land.pr)) {
          throw new Refusal(
            `The runner on host ${host} is too old to land. Restart it with this version.`,
          );
        }
        if (caller !== null) refuseOwnTarget(session.parent, worktree.repository, gate.land);
        await router.record(id, () => {
          if (session.itemsById.has(item)) return null;
          landableWorktree(session);
          const header = { ...headerFor(session, Date.now()), item };
          return {
            ...header,
            type: "dispatch",
            prompt: null,
            from: caller,
            landsOnly: true,
            ...gate,
          };
        });
      }
      const landsOn = session.itemsById.get(item)?.dispatch.land as Target;
      return {
        id,
        item,
        name: spec.name,
        held: false,
        branch: spec.worktree?.branch,
        into: targetName(landsOn),
        pr: landsOn.pr !== undefined,
      };
    },
  };
}

function landableWorktree(session: Session): Worktree {
  const { worktree, reviews } = session.spec;
  if (worktree === undefined || reviews !== undefined) {
    throw new Refusal(
      `${nameOf(session)} has no worktree of its own to land. Start work with --worktree or --land.`,
    );
  }
  if (!hasEnded(session)) {
    throw new Refusal(
      `${nameOf(session)} has not finished. Run \`bestir wait ${session.id}\` first.`,
    );
  }
  return worktree;
}

function baseBranchOf(session: Session, { baseRef }: Worktree): string {
  const branch = /^refs\/heads\/(.*)/.exec(baseRef ?? "")?.[1];
  if (branch !== undefined) return branch;
  throw new Refusal(`${nameOf(session)} did not start from a local branch. Name one with --into.`);
}

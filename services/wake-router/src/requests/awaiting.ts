import { isDeepStrictEqual } from "node:util";
import {
  armedWaits,
  liveChildren,
  nameOf,
  refuseIfUnwakeable,
  resolveSession,
  type Session,
  waitEntry,
  waitView,
} from "@bestir/core";
import {
  type Checkout,
  Refusal,
  Unavailable,
  WAIT_TIMEOUT_DEFAULT_MS,
  WAIT_TIMEOUT_MAX_MS,
  type WaitCondition,
  type WaitRequest,
} from "@bestir/protocol";
import { askHost } from "../hosts.ts";
import type { HandlersOf, RequestContext } from "./context.ts";

/** Arms waits. One that could never be met is refused now, rather than left to its deadline. */
export function awaiting({ bus, replica, router }: RequestContext): HandlersOf<"await"> {
  const { ledger } = replica;

  async function conditionFor(session: Session, on: WaitRequest): Promise<WaitCondition> {
    switch (on.kind) {
      case "time":
      case "delay": {
        const now = Date.now();
        const at = on.kind === "time" ? on.at : now + on.ms;
        if (at < now)
          throw new Refusal("That time has passed. Give a later one, or a duration like 20m.");
        if (at > now + WAIT_TIMEOUT_MAX_MS)
          throw new Refusal("A wait lasts a year at most. Give an earlier time.");
        return { kind: "time", at };
      }
      case "file":
        return on;
      case "children":
        if (liveChildren(session).length > 0) return on;
        throw new Refusal("No child's result is still to come. Start the children first.");
      case "session": {
        const target = resolveSession(ledger, on.target, session.id);
        if (target === session) throw new Refusal("A session cannot wait for itself.");
        if (target.spec.parent !== session.id) return { kind: "session", id: target.id };
        throw new Refusal(
          `${nameOf(target)} is your child, and will wake you. Just end your turn.`,
        );
      }
      case "ci":
      case "pr":
        return { ...on, branch: branchOf(await askHost(bus, session.host, "checkout", on)) };
    }
  }

  return {
    async await({ session: caller, id, on: asked, timeoutMs }) {
      await replica.catchUp();
      const session = resolveSession(ledger, caller, null);
      refuseIfUnwakeable(session);
      const on = await conditionFor(session, asked);
      const defaultDeadline = on.kind === "time" ? on.at : Date.now() + WAIT_TIMEOUT_DEFAULT_MS;
      const deadline = timeoutMs === null ? defaultDeadline : Date.now() + timeoutMs;

      const pushes =
        on.kind === "ci" ? await askHost(bus, session.host, "earlier-pushes", on) : null;

      // Waiting twice for one thing would be two wakes for one event.
      const standing = () =>
        session.waits.find(({ entry }) => entry.id === id) ??
        armedWaits(session).find(({ entry }) => isDeepStrictEqual(entry.on, on));
      let wait = standing();
      await router.settle(session.id, async () => {
        wait = standing();
        if (wait !== undefined) return;
        const staleCommits = pushes?.commits;
        await replica.append(waitEntry(session, Date.now(), { id, on, deadline, staleCommits }));
        wait = standing();
      });
      if (wait === undefined) throw new Unavailable("the wait was not stored");
      return waitView(wait);
    },
  };
}

function branchOf({ branch, pr }: Checkout): string {
  if (pr.kind === "unsupported") {
    throw new Refusal(
      "This repository has no GitHub remote, so it has no pull request to wait for.",
    );
  }
  if (
    pr.kind === "unavailable" &&
    (pr.code === "not-installed" || pr.code === "not-authenticated")
  ) {
    throw new Refusal(
      "`gh` is missing or not logged in on this host. Install it, and run `gh auth login`.",
    );
  }
  if (branch !== null) return branch;
  if (pr.kind === "pending") throw new Unavailable("git has not been read yet");
  throw new Refusal(
    "This folder is on no git branch. Run it where the pull request's branch is checked out.",
  );
}

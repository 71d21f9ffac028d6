import { isDeepStrictEqual } from "node:util";
import { armedWaits, refuseIfUnwakeable, resolveSession, waitEntry, waitView } from "@bestir/core";
import { Unavailable, WAIT_TIMEOUT_DEFAULT_MS } from "@bestir/protocol";
import { conditionFor } from "../routing/wait-watcher.ts";
import type { HandlersOf, RequestContext } from "./context.ts";

export function awaiting({ bus, replica, router }: RequestContext): HandlersOf<"await"> {
  const { ledger } = replica;

  return {
    async await({ session: caller, id, on: asked, timeoutMs }) {
      await replica.catchUp();
      const session = resolveSession(ledger, caller, null);
      refuseIfUnwakeable(session);
      const { on, staleCommits } = await conditionFor(bus, ledger, session, asked);
      const defaultDeadline = "at" in on ? on.at : Date.now() + WAIT_TIMEOUT_DEFAULT_MS;
      const deadline = timeoutMs === null ? defaultDeadline : Date.now() + timeoutMs;

      // Waiting twice for one thing would be two wakes for one event.
      const standing = () =>
        session.waits.find(({ entry }) => entry.id === id) ??
        armedWaits(session).find(({ entry }) => isDeepStrictEqual(entry.on, on));
      let wait = standing();
      await router.settle(session.id, async () => {
        wait = standing();
        if (wait !== undefined) return;
        await replica.append(waitEntry(session, Date.now(), { id, on, deadline, staleCommits }));
        wait = standing();
      });
      if (wait === undefined) throw new Unavailable("the wait was not stored");
      return waitView(wait);
    },
  };
}

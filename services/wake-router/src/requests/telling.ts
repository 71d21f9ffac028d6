import { isHalted, messageEntry, resolveSession } from "@bestir/core";
import type { HandlersOf, RequestContext } from "./context.ts";

export function telling({ replica, router }: RequestContext): HandlersOf<"tell"> {
  return {
    async tell({ caller, id, target, text }) {
      await replica.catchUp();
      const session = resolveSession(replica.ledger, target, caller);
      const sender = caller === null ? null : resolveSession(replica.ledger, caller, null);
      await router.settle(session.id, async () => {
        if (session.messages.some((message) => message.id === id)) return;
        await replica.append(messageEntry(session, sender, { id, text }, Date.now()));
      });
      const held = isHalted(session, router.halt);
      return { id: session.id, name: session.spec.name, wake: `${id}-message`, held };
    },
  };
}

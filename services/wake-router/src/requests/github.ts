import { TerminalStore } from "@bestir/bus";
import { hasEnded, terminalNameIn } from "@bestir/core";
import { type GitHubOperations, type Handlers, hostSubject } from "@bestir/protocol";
import type { RequestContext } from "./context.ts";

export function gitHubRequests({ bus, replica }: RequestContext): Handlers<GitHubOperations> {
  return {
    async "github-hint"(hint) {
      const terminals = await (await TerminalStore.open(bus)).keys();
      const open = [...replica.ledger.sessions.values()].filter((session) => !hasEnded(session));
      const hosts = new Set([...open, ...terminals.map(terminalNameIn)].map(({ host }) => host));
      // A host that misses it finds the same at its next poll.
      for (const host of hosts) bus.notify(hostSubject(host, "github"), hint);
      return {};
    },
  };
}

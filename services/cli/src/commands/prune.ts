import ms from "ms";
import { type OutputFlags, print } from "../output/print.ts";
import { withClient } from "../with-client.ts";

interface PruneFlags extends OutputFlags {
  readonly olderThan?: number;
  readonly dryRun?: boolean;
}

export async function prune(flags: PruneFlags): Promise<void> {
  const { olderThan: olderThanMs, dryRun = false } = flags;
  const pruned = await withClient((client) => client.prune({ olderThanMs, dryRun }));
  print(flags, pruned, ({ trees, sessions, olderThanMs }) => {
    if (trees === 0) return `No closed tree is older than ${ms(olderThanMs)}.`;
    const count = (n: number, noun: string): string => `${n} ${noun}${n === 1 ? "" : "s"}`;
    const verb = dryRun ? "Would prune" : "Pruned";
    return `${verb} ${count(trees, "closed tree")}, with ${count(sessions, "session")}.`;
  });
}

import { labelOf } from "@bestir/core";
import type { SessionView } from "@bestir/protocol";
import { type OutputFlags, print } from "../output/print.ts";
import { fleetTree } from "../output/tree.ts";
import { withClient } from "../with-client.ts";

export async function ls(flags: OutputFlags): Promise<void> {
  print(flags, await withClient((client) => client.list()), (sessions) =>
    sessions.length === 0
      ? 'No sessions yet. Start one: bestir run "a task"'
      : [
          fleetTree(sessions),
          ...sessions.filter(({ deadWakes }) => deadWakes > 0).map(deadWakesLine),
        ].join("\n"),
  );
}

function deadWakesLine({ name, id, deadWakes }: SessionView): string {
  const wakes = deadWakes === 1 ? "A wake" : `${deadWakes} wakes`;
  return `${wakes} could not be delivered to ${labelOf(name, id)}. See \`bestir why ${id}\`.`;
}

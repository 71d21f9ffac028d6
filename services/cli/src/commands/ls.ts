import { type OutputFlags, print } from "../output/print.ts";
import { fleetTree } from "../output/tree.ts";
import { withClient } from "../with-client.ts";

export async function ls(flags: OutputFlags): Promise<void> {
  print(flags, await withClient((client) => client.list()), (sessions) =>
    sessions.length === 0 ? 'No sessions yet. Start one: bestir run "a task"' : fleetTree(sessions),
  );
}

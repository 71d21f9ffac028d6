import { labelOf } from "@bestir/core";
import type { SessionDetail } from "@bestir/protocol";
import { type OutputFlags, print } from "../output/print.ts";
import { withClient } from "../with-client.ts";

export async function abort(
  id: string,
  flags: OutputFlags & { cascade?: boolean; force?: boolean },
): Promise<void> {
  const sessions = await withClient((client) => client.abort(id, flags));
  print(flags, { sessions }, () =>
    sessions.length === 0 ? "It had ended already." : sessions.map(describe).join("\n"),
  );
}

function describe({ name, id, status, hasProcesses, host }: SessionDetail): string {
  const label = labelOf(name, id);
  const work = status === "aborted" ? `Aborted ${label}.` : `${label} stays ${status}.`;
  if (hasProcesses) return `${work} Its process will end when ${host}'s runner is back.`;
  return status === "aborted" ? work : `${work} Its process has been ended.`;
}

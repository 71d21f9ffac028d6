import { stat } from "node:fs/promises";
import { isAbsolute } from "node:path";
import { adapterFor } from "@bestir/agents";
import { oneLine } from "@bestir/core";
import { withoutNestingMarkers } from "@bestir/host";
import { type HostOperations, PATH_LENGTH_MAX, Refusal, type RequestOf } from "@bestir/protocol";

/** Refuses a session while its caller is still there to be told, rather than failing it later. */
export async function preflight(
  { agent, args, cwd, prompted }: RequestOf<HostOperations["preflight"]>,
  hostEnv: NodeJS.ProcessEnv,
): Promise<Record<string, never>> {
  const adapter = adapterFor(agent);
  if (!prompted && adapter.conversations === null) {
    throw new Refusal(`--agent ${agent} needs a prompt, as nobody can talk to it. Give it one.`);
  }
  const stats = isAbsolute(cwd) ? await stat(cwd).catch(() => null) : null;
  if (!stats?.isDirectory()) {
    const path = oneLine(cwd, PATH_LENGTH_MAX);
    throw new Refusal(`There is no folder ${path}. Create it, or choose another --cwd.`);
  }
  await adapter.check({ args, cwd, env: withoutNestingMarkers(hostEnv) });
  return {};
}

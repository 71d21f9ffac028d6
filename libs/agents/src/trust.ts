// Whether an agent would stop to ask if a folder is trusted. Its own record is read, and never written.
import { createReadStream } from "node:fs";
import { realpath } from "node:fs/promises";
import { sep } from "node:path";
import { text } from "node:stream/consumers";
import type { HostedCli } from "@bestir/catalog";
import { Git } from "@bestir/git";
import type { Environment } from "@bestir/machine";
import type { Profile } from "@bestir/settings";
import type { Adapter, SessionSetting } from "./adapter.ts";
import { findProgram } from "./launch.ts";

const WRAPPER_SIZE_MAX_BYTES = 64 * 1024;

/** False where that cannot be told, since a false alarm would teach people to ignore the true ones. */
export async function wouldAskForTrust(
  { adapter, profile }: { adapter: Adapter; profile: Profile | null },
  setting: SessionSetting,
): Promise<boolean> {
  if (!adapter.asksForTrust || !adapter.cli || profile?.command) return false;
  try {
    if (await mayMoveItsHome(adapter.cli, setting.env)) return false;
    return await adapter.asksForTrust({ ...setting, cwd: await realpath(setting.cwd) });
  } catch {
    return false;
  }
}

/** A wrapper script may send the agent to another record than the one that the environment names. */
async function mayMoveItsHome(cli: HostedCli, env: Environment): Promise<boolean> {
  const program = await findProgram(cli, env);
  const start = await text(createReadStream(program, { end: WRAPPER_SIZE_MAX_BYTES }));
  return start.startsWith("#!") && !!cli.homeVariables?.some((name) => start.includes(`${name}=`));
}

/**
 * The folders whose trust an agent applies to `cwd`: the top of its checkout, then the repository's
 * main worktree. None if git cannot tell.
 */
export async function trustRootsOf(cwd: string, env: Environment): Promise<string[]> {
  const git = new Git(cwd, env);
  try {
    const top = await git.text("rev-parse", "--show-toplevel");
    const lines = await git.lines("worktree", "list", "--porcelain");
    const trees = lines.flatMap((line) => /^worktree (.*)/.exec(line)?.[1] ?? []);
    // Any folder can claim to belong to a repository. The repository has to know of it too.
    const isKnown = trees.includes(top) && `${await realpath(cwd)}${sep}`.startsWith(top + sep);
    return isKnown ? [top, ...trees.slice(0, 1)] : [];
  } catch {
    return [];
  }
}

import { realpath } from "node:fs/promises";
import { sep } from "node:path";
import { Git } from "@bestir/git";
import type { Environment } from "@bestir/machine";
import * as z from "zod";

const Reply = z.looseObject({
  config: z.looseObject({ projects: z.record(z.string(), z.unknown()) }),
});

/**
 * The folders whose trust Codex applies to `cwd` when it runs on its own: the top of its checkout,
 * then the repository's main worktree. None if git cannot tell, and then Codex asks.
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

/**
 * A remote interface looks only for an entry on its exact folder, and so would ask again in each
 * subfolder and worktree. This shows it the user's answer for the repository, whatever that was.
 */
export function withRepositoryTrust(
  reply: unknown,
  cwd: string,
  roots: readonly string[],
): unknown {
  const { data } = Reply.safeParse(reply);
  const nearest = [cwd, ...roots].find((folder) => data?.config.projects[folder] !== undefined);
  if (data === undefined || nearest === undefined) return reply;
  const { projects } = data.config;
  return {
    ...data,
    config: { ...data.config, projects: { ...projects, [cwd]: projects[nearest] } },
  };
}

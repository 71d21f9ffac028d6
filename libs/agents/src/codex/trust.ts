import { join } from "node:path";
import { SettingsFile } from "@bestir/settings";
import * as z from "zod";
import type { SessionSetting } from "../adapter.ts";
import { trustRootsOf } from "../trust.ts";
import { codexHome } from "./rollout.ts";

const Projects = z.record(z.string(), z.unknown());
const Reply = z.looseObject({ config: z.looseObject({ projects: Projects }) });
const SYSTEM_CONFIG = "/etc/codex/config.toml";
/** These arguments can bring answers that no file here shows. */
const OTHER_SOURCE = /projects|^(-p|--profile)/;

export async function asksForTrust({ args, cwd, env }: SessionSetting): Promise<boolean> {
  if (args.some((word) => OTHER_SOURCE.test(word))) return false;
  const answered = [SYSTEM_CONFIG, join(codexHome(env), "config.toml")].flatMap((path) =>
    Object.keys(Projects.parse(new SettingsFile(path).get("projects") ?? {})),
  );
  return ![cwd, ...(await trustRootsOf(cwd, env))].some((folder) => answered.includes(folder));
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

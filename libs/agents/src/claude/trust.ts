import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { ifPresent } from "@bestir/machine";
import * as z from "zod";
import type { SessionSetting } from "../adapter.ts";
import { trustRootsOf } from "../trust.ts";

const Config = z.object({
  projects: z
    .record(z.string(), z.object({ hasTrustDialogAccepted: z.unknown().optional() }))
    .default({}),
});

/** A trusted folder covers those below it, but not a repository that begins there. */
export async function asksForTrust({ cwd, env }: SessionSetting): Promise<boolean> {
  if (env.CLAUDE_CODE_SANDBOXED) return false;
  const path = join(env.CLAUDE_CONFIG_DIR || env.HOME || homedir(), ".claude.json");
  const { projects } = Config.parse(JSON.parse((await ifPresent(readFile(path, "utf8"))) ?? "{}"));
  const roots = await trustRootsOf(cwd, env);
  const folders = [cwd];
  for (let folder = cwd; folder !== roots[0] && folder !== dirname(folder); ) {
    folder = dirname(folder);
    folders.push(folder);
  }
  return ![...folders, ...roots].some((folder) => projects[folder]?.hasTrustDialogAccepted);
}

import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";

/**
 * The commit that a build of `root` is stamped with, or "" if there is none to name. A build with
 * no repository, as in an image, can be told it in BESTIR_COMMIT.
 */
export function commitOf(root, env) {
  if (env.BESTIR_COMMIT) return env.BESTIR_COMMIT;
  // A copy of the source that lies inside some other repository must not take that one's commit.
  if (!existsSync(join(root, ".git"))) return "";
  const args = ["describe", "--always", "--dirty", "--abbrev=10", "--exclude=*"];
  const { status, stdout } = spawnSync("git", args, { cwd: root, env, encoding: "utf8" });
  return status === 0 ? stdout.trim() : "";
}

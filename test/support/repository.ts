import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";

export const GIT_IDENTITY = {
  GIT_AUTHOR_NAME: "Test",
  GIT_AUTHOR_EMAIL: "test@example.com",
  GIT_COMMITTER_NAME: "Test",
  GIT_COMMITTER_EMAIL: "test@example.com",
};

/** Makes `folder` a repository with one commit on main, and gives a way to run a script in it. */
export function makeRepository(folder, env) {
  const sh = (script, cwd = folder) =>
    execFileSync("sh", ["-ec", script], { cwd, env, encoding: "utf8", stdio: "pipe" }).trim();
  fs.mkdirSync(join(folder, "src"), { recursive: true });
  sh(
    `git init -q -b main; echo one > src/file; echo '*.local' > .gitignore; git add .; git commit -qm first`,
  );
  return sh;
}

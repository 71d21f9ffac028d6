// The work that both sides do, and the judge of what each leaves on main.
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { range } from "../wakes/measure.mjs";

export const PARALLEL = 4;
const FILES = 100;
/** Tasks share this many files, so that a longer backlog has no larger repository. Those of a file come after each other. */
const OUTPUTS = 54;

const fileOf = (at) => `out/${at % OUTPUTS}`;

/** The first six are free to start. Each later one comes after one or two from the six before it. */
export function backlogOf(count, { taskSeconds, checkSeconds }) {
  const sleep = (seconds) => (seconds > 0 ? `sleep ${seconds} && ` : "");
  const tasks = range(count).map((at) => {
    const after = at < 6 ? [] : [at - 6, ...(at % 3 === 0 ? [at - 4] : [])];
    const needs = after.map((one) => `grep -qx ${one} ${fileOf(one)} && `).join("");
    return {
      name: `t${at}`,
      after: after.map((one) => `t${one}`),
      command: `${needs}${sleep(taskSeconds)}echo ${at} >> ${fileOf(at)}`,
    };
  });
  return { tasks, check: `${sleep(checkSeconds)}! grep -rq broken out` };
}

const git = (cwd, env, ...args) => execFileSync("git", args, { cwd, env, encoding: "utf8" }).trim();

/** A user's checkout of main. */
export function makeRepository(folder, env) {
  fs.mkdirSync(join(folder, "out"), { recursive: true });
  for (const at of range(FILES)) fs.writeFileSync(join(folder, `file-${at}`), `${at}\n`);
  fs.writeFileSync(join(folder, "out", "start"), "");
  git(folder, env, "init", "--quiet", "--initial-branch=main");
  git(folder, env, "config", "user.name", "User");
  git(folder, env, "config", "user.email", "user@example.com");
  git(folder, env, "add", "--all");
  git(folder, env, "commit", "--quiet", "--message=start");
}

export function isCleanedUp(folder, env) {
  const hasWorktrees = fs.existsSync(join(folder, ".git", "worktrees"));
  return !hasWorktrees && git(folder, env, "branch", "--format=%(refname:short)") === "main";
}

/** Throws unless main has one commit for each task, and the checkout has the work of all. */
export function expectLanded(folder, env, { tasks }) {
  const commits = Number(git(folder, env, "rev-list", "--count", "main")) - 1;
  const written = git(folder, env, "grep", "-h", ".", "out").split("\n");
  const missing = range(tasks.length).filter((at) => !written.includes(String(at)));
  if (commits === tasks.length && missing.length === 0 && isCleanedUp(folder, env)) return;
  throw new Error(`${tasks.length} tasks left ${commits} commits, with ${missing.length} missing.`);
}

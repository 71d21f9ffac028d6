// The judge of landings. It imports nothing of Bestir's: all that it knows is which tasks were said
// to be done, and what git has on the target.
import { execFile } from "node:child_process";
import { rm } from "node:fs/promises";
import { promisify } from "node:util";

const run = promisify(execFile);

export const NO_LANDINGS = {
  /** Tasks whose work is on the target. */
  landed: 0,
  /** Tasks that got there only after a return to their author, or a retry. */
  reworked: 0,
  /** Further commits of a task that had landed. */
  landedTwice: 0,
  doneNotLanded: 0,
  /** Commits of the target that fail the check. */
  failingCommits: 0,
};
export type LandingCounts = Readonly<typeof NO_LANDINGS>;

/** Judges repositories in which each try of a task writes something new to `tasks/NAME`. */
export class History {
  readonly findings: string[] = [];
  readonly #counts = { ...NO_LANDINGS };
  readonly #env: NodeJS.ProcessEnv;

  constructor(env: NodeJS.ProcessEnv) {
    this.#env = env;
  }

  get counts(): LandingCounts {
    return { ...this.#counts };
  }

  /** Gives the lines that git prints. */
  async git(folder: string, ...args: string[]): Promise<string[]> {
    const { stdout } = await run("git", ["-C", folder, ...args], { env: this.#env });
    return stdout.split("\n").filter(Boolean);
  }

  /** For a task that has just been said to be done. */
  async expectLanded(repository: string, task: string): Promise<void> {
    if ((await this.git(repository, "ls-tree", "main", `tasks/${task}`)).length > 0) return;
    this.#find("doneNotLanded", `Task ${task} is done, and is not on main in ${repository}.`);
  }

  /** Goes through every commit of the target, in a clone of its own. */
  async close(repository: string): Promise<void> {
    const clone = `${repository}-judged`;
    await this.git(repository, "clone", "--quiet", "--shared", "--branch=main", ".", clone);
    const landed = new Set<string>();
    for (const commit of await this.git(clone, "rev-list", "--reverse", "main")) {
      const where = `Commit ${commit.slice(0, 10)} in ${repository}`;
      await this.git(clone, "checkout", "--quiet", commit);
      if (!(await this.#passes(clone))) this.#find("failingCommits", `${where} fails its check.`);
      const changed = await this.git(clone, "show", "--format=", "--name-only", "--", "tasks");
      for (const file of changed) {
        if (landed.has(file)) this.#find("landedTwice", `${where} lands ${file} again.`);
        landed.add(file);
      }
    }
    this.#counts.landed += landed.size;
    this.#counts.reworked += await this.#reworkedIn(repository);
    await rm(clone, { recursive: true });
  }

  /** An author signs its file with the round that it is on, and a retry leaves a branch behind. */
  async #reworkedIn(repository: string): Promise<number> {
    const mended = await this.git(repository, "log", "--format=%s", "-G^round [^0]", "main");
    const retried = await this.git(repository, "branch", "--list", "*-try-1");
    return mended.length + retried.length;
  }

  #passes(cwd: string): Promise<boolean> {
    return run("/bin/sh", ["check.sh"], { cwd, env: this.#env }).then(
      () => true,
      () => false,
    );
  }

  #find(kind: keyof LandingCounts, finding: string): void {
    this.#counts[kind]++;
    this.findings.push(finding);
  }
}

import { runGit } from "@bestir/git";
import { failureOf } from "@bestir/machine";

const PUSHES_MAX = 20;
const GIT_TIMEOUT_MS = 2_000;

/** From git's own log of the remote branch. None if it was never pushed from here, or keeps no log. */
export async function earlierPushes(cwd: string, branch: string): Promise<string[]> {
  /** Null if git knows no such ref. */
  const git = async (...args: string[]): Promise<string | null> => {
    const result = await runGit(args, { cwd, env: process.env, timeoutMs: GIT_TIMEOUT_MS });
    if (result.kind !== "exited") throw new Error(`git could not be read (${failureOf(result)})`);
    return result.code === 0 ? result.stdout.trim() : null;
  };
  const fullName = (name: string): Promise<string | null> =>
    git("rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", name);

  const ref = (await fullName(`${branch}@{push}`)) ?? (await fullName(`origin/${branch}`));
  const log =
    ref && (await git("log", "--walk-reflogs", `-${PUSHES_MAX}`, "--format=%H", ref, "--"));
  const [latest, ...earlier] = log?.split("\n") ?? [];
  return earlier.filter((commit) => commit !== latest);
}

import { access, constants } from "node:fs/promises";
import { basename, dirname, resolve } from "node:path";
import { spanOf } from "@bestir/core";
import { type CommandOptions, runCommand } from "@bestir/machine";
import { messageOf, type Worktree } from "@bestir/protocol";
import { Git } from "./git.ts";

const OUTPUT_LENGTH_MAX = 2_000;
/** As git does, the shell also runs a hook that has no `#!` line, and exits 127 for a wrong one. */
const AS_GIT_RUNS_IT = 'exec "$0" "$@"';

/**
 * Runs `post-checkout` in a new worktree, as `git worktree add` would have. It is run apart from
 * git so that nothing it does can be taken for the checkout's result. Gives its complaint, if any.
 */
export async function runCheckoutHook(
  { path, repository }: Worktree,
  options: Pick<CommandOptions, "env" | "timeoutMs" | "signal" | "mark">,
): Promise<string | undefined> {
  try {
    // A relative `core.hooksPath`, as husky sets, is meant from the top of the user's own checkout.
    const top = basename(repository) === ".git" ? dirname(repository) : repository;
    const git = new Git(top, options.env);
    const hook = resolve(top, await git.text("rev-parse", "--git-path", "hooks/post-checkout"));
    if (!(await isExecutable(hook))) return undefined;

    const commit = await Git.at(path, options.env).text("rev-parse", "HEAD");
    const args = ["-c", AS_GIT_RUNS_IT, hook, "0".repeat(commit.length), commit, "1"];
    const { end, output } = await runCommand("/bin/sh", args, {
      ...options,
      cwd: path,
      outputLengthMax: OUTPUT_LENGTH_MAX,
      leftovers: "keep",
    });
    if (end !== "timed-out" && "code" in end && end.code === 0) return undefined;
    const limit = options.signal?.aborted ? "" : ` after ${spanOf(options.timeoutMs)}`;
    const how =
      end === "timed-out"
        ? `was stopped${limit}`
        : "code" in end
          ? `exited with code ${end.code}`
          : `was ended by ${end.signal}`;
    return `The worktree is checked out, but its post-checkout hook ${how}.\n${output}`.trimEnd();
  } catch (error) {
    return `The worktree is checked out, but its post-checkout hook could not be run: ${messageOf(error)}`;
  }
}

function isExecutable(path: string): Promise<boolean> {
  return access(path, constants.X_OK).then(
    () => true,
    () => false,
  );
}

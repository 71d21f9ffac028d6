// What a fresh checkout lacks before anything can run in it.
import { constants } from "node:fs";
import { access, cp } from "node:fs/promises";
import { join, resolve } from "node:path";
import { spanOf } from "@bestir/core";
import {
  type CommandOptions,
  type CommandResult,
  endCommands,
  isPresent,
  runCommand,
} from "@bestir/machine";
import { CHECK_OUTPUT_LENGTH_MAX, messageOf, type Worktree } from "@bestir/protocol";
import { Git, topOf } from "./git.ts";
import { hasSubmodules } from "./submodules.ts";

const INCLUDE_FILE = ".worktreeinclude";

/** As git does, the shell also runs a hook that has no `#!` line, and exits 127 for a wrong one. */
const AS_GIT_RUNS_IT = 'exec "$0" "$@"';

type FurnishOptions = Pick<CommandOptions, "env" | "timeoutMs" | "signal">;

interface Furnished {
  readonly warning: string | undefined;
  readonly failure: string | undefined;
  /** Whether a hook or a set-up ran, which may have changed any file. */
  readonly hasRun: boolean;
}

/** Submodules, included files, the `post-checkout` hook and the set-up, in that order. */
export async function furnish(
  worktree: Worktree,
  setup: string | undefined,
  options: FurnishOptions,
): Promise<Furnished> {
  const { path } = worktree;
  const submodules = await checkOutSubmodules(path, options);
  await copyIncluded(worktree, options);
  const hook = await runCheckoutHook(worktree, options);
  const how = setup === undefined ? null : await runShell("set-up", ["-c", setup], path, options);
  return {
    warning: [submodules, hook?.warning].filter(Boolean).join("\n") || undefined,
    failure: how === null ? undefined : `The set-up ${JSON.stringify(setup)} ${how}`,
    hasRun: hook !== null || setup !== undefined,
  };
}

/** Ends what the hook and the set-up left running, such as a server, before their folder goes. */
export async function endWhatWasStartedIn(path: string): Promise<void> {
  await endCommands(`hook in ${path}`, `set-up in ${path}`);
}

/** Gives a warning if the submodules cannot be had, since much work does without them. */
async function checkOutSubmodules(
  path: string,
  { env, timeoutMs, signal }: FurnishOptions,
): Promise<string | undefined> {
  if (!(await hasSubmodules(path))) return undefined;
  return new Git(path, env, { timeoutMs, signal })
    .text("submodule", "update", "--init", "--recursive", "--quiet")
    .then(
      () => undefined,
      (error: unknown) => `Its submodules could not be checked out: ${messageOf(error)}`,
    );
}

/** Copies the ignored files that `.worktreeinclude` names, sharing their blocks where the disk can. */
async function copyIncluded(
  { path, source }: Pick<Worktree, "path" | "source">,
  { env, timeoutMs, signal }: FurnishOptions,
): Promise<void> {
  if (source === undefined || !(await isPresent(join(source, INCLUDE_FILE)))) return;
  const named = await new Git(source, env, { timeoutMs, signal }).lines(
    ...["ls-files", "-z", "--others", "--ignored", "--directory"],
    `--exclude-from=${INCLUDE_FILE}`,
  );
  const manner = {
    recursive: true,
    force: false,
    verbatimSymlinks: true,
    preserveTimestamps: true,
  };
  for (const name of named) {
    signal?.throwIfAborted();
    await cp(join(source, name), join(path, name), { ...manner, mode: constants.COPYFILE_FICLONE });
  }
  // A copy that this commit does not ignore would be committed with the work, keys and all.
  await Git.at(path, env).text("clean", "-d", "--force", "--force", "--quiet");
}

/**
 * Runs `post-checkout` in a new worktree, as `git worktree add` would have. It is run apart from
 * git so that nothing it does can be taken for the checkout's result. Null if there is no hook.
 */
async function runCheckoutHook(
  { path, repository }: Worktree,
  options: FurnishOptions,
): Promise<{ warning?: string } | null> {
  try {
    const top = topOf(repository);
    const git = new Git(top, options.env);
    const hook = resolve(top, await git.text("rev-parse", "--git-path", "hooks/post-checkout"));
    if (!(await isExecutable(hook))) return null;

    const commit = await Git.at(path, options.env).text("rev-parse", "HEAD");
    const args = ["-c", AS_GIT_RUNS_IT, hook, "0".repeat(commit.length), commit, "1"];
    const failure = await runShell("hook", args, path, options);
    return failure
      ? { warning: `The worktree is checked out, but its post-checkout hook ${failure}` }
      : {};
  } catch (error) {
    return {
      warning: `The worktree is checked out, but its post-checkout hook could not be run: ${messageOf(error)}`,
    };
  }
}

function isExecutable(path: string): Promise<boolean> {
  return access(path, constants.X_OK).then(
    () => true,
    () => false,
  );
}

/** Runs the hook or the set-up at the top of the checkout. Gives how it failed, with its output, or null. */
async function runShell(
  what: "hook" | "set-up",
  args: string[],
  path: string,
  options: FurnishOptions,
): Promise<string | null> {
  const { end, output } = await runCommand("/bin/sh", args, {
    ...options,
    cwd: path,
    mark: `${what} in ${path}`,
    outputLengthMax: CHECK_OUTPUT_LENGTH_MAX,
    leftovers: "keep",
  });
  const how = failureIn(end, options);
  return how && `${how}.\n${output}`.trimEnd();
}

/** How a command ended, if not well. */
function failureIn(end: CommandResult["end"], options: FurnishOptions): string | null {
  if (end === "timed-out") {
    return options.signal?.aborted
      ? "was stopped"
      : `was stopped after ${spanOf(options.timeoutMs)}`;
  }
  if ("signal" in end) return `was ended by ${end.signal}`;
  return end.code === 0 ? null : `exited with code ${end.code}`;
}

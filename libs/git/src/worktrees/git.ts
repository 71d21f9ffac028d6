import { readFile, stat } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { failureOf, type ProgramResult } from "@bestir/machine";
import { runGit } from "../programs.ts";

const READ_TIMEOUT_MS = 60_000;
/** A checkout may fetch large files, and a hook may install dependencies or run the tests. */
export const SLOW_GIT_TIMEOUT_MS = 15 * 60_000;

interface GitOptions {
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal;
  readonly input?: string;
  /** A file to use in place of the checkout's own index. */
  readonly index?: string;
}

/** Runs git in one folder. */
export class Git {
  readonly #folder: string;
  readonly #env: NodeJS.ProcessEnv;
  readonly #options: GitOptions;

  constructor(folder: string, env: NodeJS.ProcessEnv, options: GitOptions = {}) {
    this.#folder = folder;
    this.#env = env;
    this.#options = options;
  }

  /** For the top of a worktree. If that is damaged, no repository above it may answer in its place. */
  static at(top: string, env: NodeJS.ProcessEnv, options: GitOptions = {}): Git {
    return new Git(top, { ...env, GIT_CEILING_DIRECTORIES: dirname(top) }, options);
  }

  /** For commands that may check files out, use the network or run hooks. */
  static slow(folder: string, env: NodeJS.ProcessEnv, signal?: AbortSignal): Git {
    return new Git(folder, env, { timeoutMs: SLOW_GIT_TIMEOUT_MS, signal });
  }

  /** The same, with this on its standard input. */
  fed(input: string): Git {
    return new Git(this.#folder, this.#env, { ...this.#options, input });
  }

  /** Runs a command on any number of files, whatever their names hold. */
  onPaths(files: readonly { path: string }[], ...args: string[]): Promise<string> {
    const list = ["--pathspec-from-file=-", "--pathspec-file-nul"];
    const input = files.map(({ path }) => `${path}\0`).join("");
    return this.fed(input).text("--literal-pathspecs", ...args, ...list);
  }

  async text(...args: string[]): Promise<string> {
    return outputOf(await this.#exit(args));
  }

  async lines(...args: string[]): Promise<string[]> {
    return (await this.text(...args)).split(args.includes("-z") ? "\0" : "\n").filter(Boolean);
  }

  /** For a `--quiet` question, which git answers "none" by exiting 1 without a word. */
  async textOrNull(...args: string[]): Promise<string | null> {
    const result = await this.#exit(args);
    return result.code === 1 && result.stderr === "" ? null : outputOf(result);
  }

  commitOf(ref: string): Promise<string | null> {
    return this.textOrNull("rev-parse", "--quiet", "--verify", `${ref}^{commit}`);
  }

  /** Null for a detached HEAD. */
  async branch(): Promise<string | null> {
    const ref = await this.textOrNull("symbolic-ref", "--quiet", "HEAD");
    return ref?.replace(/^refs\/heads\//, "") ?? null;
  }

  /** Whether `commit` is in the history of `tip`. One that git does not have is not. */
  async contains(tip: string, commit: string): Promise<boolean> {
    if (tip === commit) return true;
    const { code, output } = await this.attempt("merge-base", "--is-ancestor", commit, tip);
    if (code <= 1 || (await this.commitOf(commit)) === null) return code === 0;
    throw new Error(output);
  }

  /** For a command that may well refuse. Its output has no password of a remote's URL. */
  async attempt(...args: string[]): Promise<{ code: number; output: string }> {
    const { code, stdout, stderr } = await this.#exit(args);
    return { code, output: `${stdout}${stderr}`.replace(/:\/\/[^/\s]*@/g, "://").trim() };
  }

  async #exit(args: string[]): Promise<ProgramResult & { kind: "exited" }> {
    const options = { timeoutMs: READ_TIMEOUT_MS, ...this.#options, env: this.#env };
    const result = await runGit(["-C", this.#folder, ...args], options);
    if (result.kind !== "exited") throw new Error(failureOf(result));
    return result;
  }
}

function outputOf(result: ProgramResult & { kind: "exited" }): string {
  if (result.code === 0) return result.stdout.replace(/\n$/, "");
  // Progress and warnings come ahead of the cause.
  const stderr = /^(fatal|error): .*/m.exec(result.stderr)?.[0] ?? result.stderr;
  throw new Error(failureOf({ ...result, stderr }));
}

/** Where the user runs git. A relative remote or `core.hooksPath`, as husky sets, is meant from there. */
export function topOf(repository: string): string {
  return basename(repository) === ".git" ? dirname(repository) : repository;
}

/** The folder that holds a checkout's own HEAD and index. A linked one's `.git` is a file that names it. */
export async function gitFolderOf(top: string): Promise<string> {
  const path = join(top, ".git");
  if ((await stat(path)).isDirectory()) return path;
  return resolve(top, (await readFile(path, "utf8")).replace(/^gitdir: |\r?\n$/g, ""));
}

import { dirname } from "node:path";
import { failureOf } from "@bestir/machine";
import { runGit } from "../programs.ts";

const READ_TIMEOUT_MS = 60_000;

interface GitOptions {
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal;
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
  static at(top: string, env: NodeJS.ProcessEnv): Git {
    return new Git(top, { ...env, GIT_CEILING_DIRECTORIES: dirname(top) });
  }

  async text(...args: string[]): Promise<string> {
    const text = await this.#run(args, false);
    return text ?? "";
  }

  async lines(...args: string[]): Promise<string[]> {
    return (await this.text(...args)).split(args.includes("-z") ? "\0" : "\n").filter(Boolean);
  }

  /** For a `--quiet` question, which git answers "none" by exiting 1 without a word. */
  textOrNull(...args: string[]): Promise<string | null> {
    return this.#run(args, true);
  }

  commitOf(ref: string): Promise<string | null> {
    return this.textOrNull("rev-parse", "--quiet", "--verify", `${ref}^{commit}`);
  }

  /** Null for a detached HEAD. */
  async branch(): Promise<string | null> {
    const ref = await this.textOrNull("symbolic-ref", "--quiet", "HEAD");
    return ref?.replace(/^refs\/heads\//, "") ?? null;
  }

  async #run(args: string[], mayBeNone: boolean): Promise<string | null> {
    const options = { timeoutMs: READ_TIMEOUT_MS, ...this.#options, env: this.#env };
    const result = await runGit(["-C", this.#folder, ...args], options);
    if (result.kind !== "exited") throw new Error(failureOf(result));
    if (result.code === 0) return result.stdout.replace(/\n$/, "");
    if (mayBeNone && result.code === 1 && result.stderr === "") return null;
    // Progress and warnings come ahead of the cause.
    const stderr = /^(fatal|error): .*/m.exec(result.stderr)?.[0] ?? result.stderr;
    throw new Error(failureOf({ ...result, stderr }));
  }
}

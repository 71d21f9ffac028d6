import { mkdirSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import type { Command } from "@bestir/protocol";
import writeFileAtomic from "write-file-atomic";
import bashHooks from "./bash-hooks.sh";
import fishHooks from "./fish-hooks.sh";
import zshHooks from "./zsh-hooks.sh";

type ShellOptions = {
  shell: string;
  env: Record<string, string>;
  /** Where the hooks are written. Any number of terminals may share it. */
  folder: string;
  /**
   * Whether to read the user's profile too. It defaults to what the system's own terminals do: on
   * Linux the profile has been read already, and reading it again resets PATH.
   */
  login?: boolean;
  /** A folder to go back to, should the user's own files leave it. */
  returnTo?: string;
};

const HOOKED_KINDS = ["bash", "zsh", "fish"] as const;

/** Undefined for a shell that gets no hooks. */
export function hookedKindOf(shell: string): (typeof HOOKED_KINDS)[number] | undefined {
  // Some systems install a shell under its version too, as zsh-5.9.
  const name = basename(shell).replace(/-?[\d.]+$/, "");
  return HOOKED_KINDS.find((kind) => kind === name);
}

/**
 * How to start a shell in a PTY so that it reports its folder at each prompt and each command line
 * before it runs. A shell other than bash, zsh or fish starts as it is, and reports nothing.
 */
export function prepareShell(options: ShellOptions): Command {
  const { shell: file, returnTo, login = process.platform === "darwin" } = options;
  const env: Command["env"] =
    returnTo === undefined ? options.env : { ...options.env, BESTIR_RETURN_TO: returnTo };
  const folder = resolve(options.folder);
  const flags = login ? ["-l", "-i"] : ["-i"];
  switch (hookedKindOf(file)) {
    case "bash":
      return {
        file,
        args: ["--rcfile", write(folder, "bashrc", bashHooks), "-i"],
        env: { ...env, ...(login && { BESTIR_LOGIN_SHELL: "1" }) },
      };
    case "zsh": {
      const ZDOTDIR = join(folder, "zsh");
      write(ZDOTDIR, ".zshenv", zshHooks);
      const own = env.ZDOTDIR !== undefined && { BESTIR_USER_ZDOTDIR: env.ZDOTDIR };
      return { file, args: flags, env: { ...env, ...own, ZDOTDIR } };
    }
    case "fish":
      return {
        file,
        args: [...flags, "--init-command", "source $BESTIR_FISH_HOOKS"],
        env: { ...env, BESTIR_FISH_HOOKS: write(folder, "hooks.fish", fishHooks) },
      };
    case undefined:
      return { file, args: [], env: options.env };
  }
}

/** Another shell may be reading the file. */
function write(folder: string, name: string, text: string): string {
  const path = join(folder, name);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  writeFileAtomic.sync(path, text, { mode: 0o600 });
  return path;
}

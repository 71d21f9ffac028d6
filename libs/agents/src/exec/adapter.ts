import { basename } from "node:path";
import { sessionFile } from "../actual-environment.ts";
import type { Adapter } from "../adapter.ts";
import { writeLaunchFile } from "../launch.ts";
import { type ConversationLog, fileLog } from "../log.ts";

/** A shell command. Its exit code is its report, and its arguments are `$1` and onwards. */
export const exec: Adapter = {
  kind: "exec",
  usage: "no model",
  conversations: null,
  check: async () => {},
  async prepare({ folder, text, args, env }) {
    // A file, because the system limits the length of an argument.
    const script = await writeLaunchFile(folder, "command", `${text ?? ""}\n`);
    // The command has a terminal but nobody at it, so a pager would wait for ever.
    const unattended = { ...env, PAGER: "cat", GIT_PAGER: "cat", GH_PAGER: "cat" };
    const outputFile = outputOf(env, basename(folder));
    return { file: "/bin/sh", args: [script, ...args], env: unattended, outputFile };
  },
};

/** What the command printed in one terminal. Null if its pty-host was too old to keep that. */
export function commandLog(
  env: NodeJS.ProcessEnv,
  terminal: string,
  isFinal: boolean,
): Promise<ConversationLog | null> {
  return fileLog(outputOf(env, terminal), isFinal, (line) => {
    // A progress bar draws over its own line, and only the last drawing stays.
    const text =
      line
        .replace(/\r*\n$/, "")
        .split("\r")
        .findLast(Boolean) ?? "";
    return [{ kind: "output", at: null, text }];
  });
}

function outputOf(env: NodeJS.ProcessEnv, terminal: string): string {
  return sessionFile(env, `output-${terminal}.log`);
}

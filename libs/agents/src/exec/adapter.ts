import type { Adapter } from "../adapter.ts";
import { writeLaunchFile } from "../launch.ts";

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
    return { file: "/bin/sh", args: [script, ...args], env: unattended };
  },
};

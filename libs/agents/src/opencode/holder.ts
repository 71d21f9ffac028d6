import { readlink } from "node:fs/promises";
import { basename } from "node:path";
import { type Environment, processReader } from "@bestir/machine";
import { inDatabaseOf } from "./database.ts";
import { opencodeDetector } from "./detector.ts";

/**
 * An opencode that has the conversation open, or may have. One without Bestir's plugin does not say
 * what it shows, so it counts if it was started on that conversation or runs in its folder.
 */
export async function holderOf(env: Environment, conversation: string): Promise<number | null> {
  const folder = await inDatabaseOf(
    env,
    conversation,
    (database) =>
      database.select(["directory"], "select directory from session where id = ?", conversation)[0]
        ?.directory,
  );
  const processes = await processReader();
  for (const pid of processes.pids) {
    const [program = "", ...args] = await processes.commandLineOf(pid);
    if (!/^\.?opencode(\.exe)?$/.test(basename(program))) continue;
    const shown = await opencodeDetector.detect(env, pid, 0, async () => "");
    const mayHold =
      shown === null
        ? args.some((word) => word.endsWith(conversation)) ||
          (await readlink(`/proc/${pid}/cwd`).catch(() => "")) === folder
        : shown.sessionId === conversation;
    if (mayHold) return pid;
  }
  return null;
}

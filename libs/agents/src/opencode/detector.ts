import { readFile, readlink } from "node:fs/promises";
import { basename, join } from "node:path";
import {
  type Environment,
  type Home,
  ifPresent,
  processReader,
  writeDurably,
} from "@bestir/machine";
import { AgentInfo } from "@bestir/protocol";
import * as z from "zod";
import type { Detail, Detector } from "../adapter.ts";
import { type Dialogs, dialogAmong } from "../dialogs.ts";
import { readNote } from "../launch.ts";
import { opencodeCli } from "./cli.ts";
import { holdDatabases, inDatabaseOf } from "./database.ts";
import { PLUGIN_ONLY } from "./launch.ts";
import { historyReader, type Message } from "./messages.ts";
import { processFolder, type Status } from "./plugin/notes.ts";

/** Stands for the conversation that opencode will name at the first prompt. It is never resumed. */
const UNNAMED = "ses_unnamed";

const DIALOGS: Dialogs = [
  ["permission prompt", /Allow once +Allow always +Reject|△ (Always allow|Reject permission)/],
  ["question", /enter (submit|confirm|toggle) +esc dismiss/],
];

/** opencode keeps nothing that ties a conversation to a process, so the plugin does. */
export const opencodeDetector: Detector = {
  cli: opencodeCli,
  statusPath,
  beforeResume: holdDatabases,

  async variablesFor(home: Home, env: NodeJS.ProcessEnv): Promise<Environment> {
    const path = join(home.root, "opencode", "tui.json");
    const given = env.OPENCODE_TUI_CONFIG;
    // A stack that was started from one of its own terminals has inherited that terminal's value.
    if (given && !given.startsWith(`${home.root}/`)) return {};
    const written = await ifPresent(readFile(path, "utf8"));
    if (written !== PLUGIN_ONLY) await writeDurably(path, PLUGIN_ONLY);
    return { OPENCODE_TUI_CONFIG: path };
  },

  async detect(env, pid, notBefore) {
    const status = (await readNote(statusPath(env, pid), StatusNote))?.value;
    // A killed process leaves its file behind, and its pid may be given out again.
    if (status === undefined || status.since < notBefore) return null;
    const { conversation, state, asking: dialog } = status;
    const cwd = AgentInfo.shape.cwd.safeParse(status.cwd).data;
    const sessionId = conversation ?? UNNAMED;
    return { sessionId, state, ...(cwd && { cwd }), ...(dialog && { dialog }) };
  },

  follow(env, conversation) {
    const read = historyReader(conversation);
    return async () => detailIn((await inDatabaseOf(env, conversation, read))?.messages ?? []);
  },

  dialogOn: (screen) => dialogAmong(DIALOGS, screen),
};

function statusPath(env: NodeJS.ProcessEnv, pid: number): string {
  return join(processFolder(env), `${pid}.json`);
}

function detailIn(messages: readonly Message[]): Detail {
  const replies = messages.filter((message) => message.role === "assistant");
  const parts = replies.at(-1)?.parts ?? [];
  // A reply has its tokens only once it is complete.
  const sizes = replies.map(({ tokens: { input, cache } }) => input + cache.read + cache.write);
  return {
    saved: messages.length > 0,
    usingTool: parts.some((part) => part.type === "tool" && part.state.status === "running"),
    model: replies.at(-1)?.modelID,
    contextTokens: sizes.findLast((size) => size > 0),
  };
}

/** What the plugin says of its process. */
export const StatusNote: z.ZodType<Status> = z.object({
  state: z.enum(["thinking", "waiting", "awaiting_user", "running_background"]),
  since: z.number(),
  conversation: AgentInfo.shape.sessionId.nullable(),
  asking: AgentInfo.shape.dialog,
  cwd: z.string(),
});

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

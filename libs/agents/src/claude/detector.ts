import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { ifPresent } from "@bestir/machine";
import { AgentInfo } from "@bestir/protocol";
import * as z from "zod";
import type { Detail, Detector } from "../adapter.ts";
import { type Dialogs, dialogAmong, footerOf } from "../dialogs.ts";
import { jsonAs, parseOrNull, tailReader } from "../transcript.ts";
import { choicesIn, withChoices } from "./arguments.ts";
import { claudeCli } from "./cli.ts";
import { ProcessStatus, STATE_OF_STATUS } from "./observe.ts";
import { configFolder, meaningOf, transcriptLocator } from "./transcript.ts";

const Status = ProcessStatus.extend({
  cwd: AgentInfo.shape.cwd.catch(undefined),
  waitingFor: AgentInfo.shape.dialog.catch(undefined),
});

/** A dialog takes the place of the input box, and names its keys in its last lines. */
const FOOTER_LINES = 3;
const FOOTER = /\b(Esc to (cancel|exit|reject)|Enter to (select|confirm|continue))\b/i;
const TURN_DIALOGS: Dialogs = [
  ["question", /^\s*(Ask ·|\W*\d+\. Type something)/m],
  ["permission prompt", /^\W*Do you want to .*\?/m],
];

/** Claude Code keeps a file for each of its processes, so a pid ties it to exactly one terminal. */
export const claudeDetector: Detector = {
  cli: claudeCli,
  statusPath,
  follow: (env, conversation) =>
    tailReader(transcriptLocator(env, conversation), UNSAVED, detailIn),

  async resumeFlags(flags, env, conversation) {
    const { mode, ...others } = await choicesIn(env, conversation);
    // With no flag for the mode, Claude Code restores it by itself.
    const setsMode = flags.some((flag) => flag.includes("-permission"));
    return withChoices(flags, { ...others, ...(setsMode && { mode }) });
  },

  async detect(env, pid, notBefore) {
    const text = await ifPresent(readFile(statusPath(env, pid), "utf8"));
    const status = jsonAs(Status, text);
    // A killed process leaves its file behind, and its pid may be given out again.
    if (status?.pid !== pid || status.startedAt < notBefore) return null;
    const { sessionId, cwd, waitingFor } = status;
    const state = STATE_OF_STATUS[status.status];
    const dialog = state === "awaiting_user" && waitingFor;
    return { sessionId, state, ...(cwd && { cwd }), ...(dialog && { dialog }) };
  },

  dialogOn(screen) {
    if (!FOOTER.test(footerOf(screen, FOOTER_LINES))) return null;
    return dialogAmong(TURN_DIALOGS, screen) ?? startupDialogOn(screen) ?? "dialog";
  },
};

function statusPath(env: NodeJS.ProcessEnv, pid: number): string {
  return join(configFolder(env), "sessions", `${pid}.json`);
}

/** No hook fires while one of these is open, so the screen is the only way to know. */
const STARTUP_DIALOGS: Dialogs = [
  ["Trust this folder?", /trust this folder/i],
  ["Trust this repository?", /trust this repository/i],
  ["Choose the text style", /Choose the text style/],
  ["Select login method", /Select login method/],
  ["Use this API key?", /Detected a custom API key/],
  ["Bypass Permissions mode", /running in Bypass Permissions mode/],
  ["Settings Error", /Settings Error/],
  ["New MCP server", /new MCP servers? found/i],
  ["a start-up question", /enter to confirm/i],
];

export function startupDialogOn(screen: string): string | null {
  return dialogAmong(STARTUP_DIALOGS, screen);
}

const UNSAVED: Detail = { saved: false, usingTool: false };

const Tokens = z.int().nonnegative().catch(0);
const Reply = z.object({
  message: z.object({
    model: AgentInfo.shape.model,
    content: z.array(z.object({ type: z.string() })),
    usage: z
      .object({
        input_tokens: Tokens,
        cache_creation_input_tokens: Tokens,
        cache_read_input_tokens: Tokens,
      })
      .optional(),
  }),
});

/** A line that is cut, at either end of the tail, is not JSON and is passed over. */
function detailIn(lines: readonly string[], earlier: Detail): Detail {
  let isNewest = true;
  for (const line of [...lines].reverse()) {
    const row = parseOrNull(line);
    const meaning = meaningOf(row);
    const reply = meaning?.is === "reply" ? Reply.safeParse(row).data?.message : undefined;
    if (reply !== undefined) {
      const { model, content, usage } = reply;
      const contextTokens = usage && Object.values(usage).reduce((sum, count) => sum + count);
      const usingTool = isNewest && content.some(({ type }) => type === "tool_use");
      return { saved: true, usingTool, model, contextTokens };
    }
    if (meaning !== null) isNewest = false;
  }
  return { ...earlier, saved: true, usingTool: false };
}

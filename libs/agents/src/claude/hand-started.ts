import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { ifPresent } from "@bestir/machine";
import { AgentInfo } from "@bestir/protocol";
import type { Spotter } from "../spotters.ts";
import { parseOrNull } from "../transcript.ts";
import { withChoices } from "./arguments.ts";
import { choicesIn } from "./choices.ts";
import { claudeCli } from "./cli.ts";
import { startupDialogOn } from "./dialogs.ts";
import { ProcessStatus, STATE_OF_STATUS } from "./observe.ts";
import { configFolder } from "./transcript.ts";
import { followTail } from "./transcript-tail.ts";

const Status = ProcessStatus.extend({
  cwd: AgentInfo.shape.cwd.catch(undefined),
  waitingFor: AgentInfo.shape.dialog.catch(undefined),
});

/** A dialog takes the place of the input box, and names its keys in its last lines. */
const FOOTER_LINES = 3;
const FOOTER = /\b(Esc to (cancel|exit|reject)|Enter to (select|confirm|continue))\b/i;
const TURN_DIALOGS: readonly (readonly [name: string, shown: RegExp])[] = [
  ["question", /^\s*(Ask ·|\W*\d+\. Type something)/m],
  ["permission prompt", /^\W*Do you want to .*\?/m],
];

/** Claude Code keeps a file for each of its processes, so a pid ties it to exactly one terminal. */
export const claudeSpotter: Spotter = {
  cli: claudeCli,
  statusPath,
  follow: followTail,

  async resumeFlags(flags, env, conversation) {
    const { mode, ...others } = await choicesIn(env, conversation);
    // With no flag for the mode, Claude Code restores it by itself.
    const setsMode = flags.some((flag) => flag.includes("-permission"));
    return withChoices(flags, { ...others, ...(setsMode && { mode }) });
  },

  async spot(env, pid, notBefore) {
    const text = await ifPresent(readFile(statusPath(env, pid), "utf8"));
    const status = Status.safeParse(parseOrNull(text ?? "")).data;
    // A killed process leaves its file behind, and its pid may be given out again.
    if (status?.pid !== pid || status.startedAt < notBefore) return null;
    const { sessionId, cwd, waitingFor } = status;
    const state = STATE_OF_STATUS[status.status];
    const dialog = state === "awaiting_user" && waitingFor;
    return { sessionId, state, ...(cwd && { cwd }), ...(dialog && { dialog }) };
  },

  dialogOn(screen) {
    const lines = screen.split("\n").filter((line) => line.trim() !== "");
    if (!FOOTER.test(lines.slice(-FOOTER_LINES).join("\n"))) return null;
    const inTurn = TURN_DIALOGS.find(([, shown]) => shown.test(screen))?.[0];
    return inTurn ?? startupDialogOn(screen) ?? "dialog";
  },
};

function statusPath(env: NodeJS.ProcessEnv, pid: number): string {
  return join(configFolder(env), "sessions", `${pid}.json`);
}

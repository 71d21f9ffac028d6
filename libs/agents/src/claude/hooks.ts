// Bestir's hooks go in as a plugin. Claude Code takes only the last `--settings`, so hooks given that
// way would displace the rules that a wrapper script passes, but it loads every `--plugin-dir`.
import { join } from "node:path";
import { readSetting } from "@bestir/settings";
import { writeLaunchFile } from "../launch.ts";
import hookScript from "./hook.sh";

/** Close to the longest timer that Claude Code can set. Nothing starts a listener that expired. */
const LISTENER_TIMEOUT_SECONDS = 20 * 24 * 60 * 60;
/** How often Claude Code lets hooks keep a turn going with no tool call, unless the user says. */
const STOP_BLOCKS_MAX = 8;
/** Its own count takes in wakes. After this many in a row with no tool call, the next goes in cold. */
const BLOCKS_AND_WAKES_MAX = 100;

/** Writes the plugin into a launch's folder. Gives its path, and the variables that it needs. */
export async function writePlugin(
  folder: string,
  env: NodeJS.ProcessEnv,
): Promise<{ path: string; variables: Record<string, string> }> {
  const given = env.CLAUDE_CODE_STOP_HOOK_BLOCK_CAP ?? "";
  const blocksMax = /^\d+$/.test(given) ? Number(given) : STOP_BLOCKS_MAX;
  const path = join(folder, "plugin");
  const hooks = Object.entries(hooksFor(readSetting(env, "claudeWake"), blocksMax)).map(
    ([event, handlers]) => [event, [{ hooks: handlers }]],
  );
  await Promise.all([
    writeLaunchFile(folder, "hook", hookScript),
    writeLaunchFile(path, ".claude-plugin/plugin.json", JSON.stringify({ name: "bestir" })),
    writeLaunchFile(path, "hooks/hooks.json", JSON.stringify({ hooks: Object.fromEntries(hooks) })),
  ]);
  // The `guard` hook keeps the user's limit, and counts no wake. Zero means that they want none.
  const cap = blocksMax && Math.max(blocksMax, BLOCKS_AND_WAKES_MAX);
  return { path, variables: { CLAUDE_CODE_STOP_HOOK_BLOCK_CAP: String(cap) } };
}

/** `rewake` leaves the agent idle and starts a new turn. `hold` keeps the last turn open. */
function hooksFor(mode: "rewake" | "hold", blocksMax: number): Record<string, object[]> {
  const run = (words: string): object => ({
    type: "command",
    // Without `exec`, the shell that Claude Code starts would sleep beside each listener.
    command: `exec sh "$BESTIR_MAILBOX/hook" ${words}`,
  });
  const listen = {
    ...run("listen"),
    asyncRewake: true,
    timeout: LISTENER_TIMEOUT_SECONDS,
    rewakeMessage: "Bestir:",
    rewakeSummary: "Message from Bestir",
  };
  const hold = {
    ...run("hold"),
    timeout: LISTENER_TIMEOUT_SECONDS,
    statusMessage: "Waiting for Bestir",
  };
  const guard = run(`guard ${blocksMax}`);
  return {
    SessionStart: [run("start"), listen],
    // Esc ends a turn with no hook, so the turn's start leaves a listener too.
    UserPromptSubmit: mode === "hold" ? [run("prompt release")] : [run("prompt"), listen],
    PreToolUse: [run("tool")],
    PermissionRequest: [{ ...run("ask"), timeout: LISTENER_TIMEOUT_SECONDS }],
    PostToolUse: [run("withdraw call")],
    PostToolUseFailure: [run("withdraw call")],
    PostToolBatch: [run("withdraw step")],
    Stop: [run("note"), guard, mode === "hold" ? hold : listen],
    SubagentStop: [guard],
    // Only Stop can hold a turn, so the other ways of coming to rest listen in either mode.
    StopFailure: [run("note"), listen],
  };
}

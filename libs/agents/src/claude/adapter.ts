import { randomUUID } from "node:crypto";
import type { Adapter } from "../adapter.ts";
import { BRIEFING } from "../briefing.ts";
import { findProgram } from "../find-program.ts";
import { writeLaunchFile } from "../launch-files.ts";
import { readArguments } from "./arguments.ts";
import { startupDialogOn } from "./dialogs.ts";
import { claudeSpotter } from "./hand-started.ts";
import hookScript from "./hook.sh";
import { observe } from "./observe.ts";
import { withRelay } from "./sandbox.ts";
import { settingsForLaunch, wakeModeIn } from "./settings.ts";
import { claudeTranscript, subagentsActiveAt } from "./transcript.ts";
import { claudeUsage } from "./usage.ts";

/** Claude Code. All that Bestir adds goes in by flag, so none of the user's files is touched. */
export const claude: Adapter = {
  kind: "claude",
  cli: { command: "claude", versionArgs: ["--version"], tested: ["2.1.358"] },
  usage: claudeUsage,
  spotter: claudeSpotter,
  conversations: {
    newId: randomUUID,
    observe,
    transcript: claudeTranscript,
    startupDialogOn,
    subagentsActiveAt,
  },

  async check({ args, cwd, env }) {
    await findClaude(env);
    await readArguments(args, cwd);
    wakeModeIn(env);
  },

  async prepare({ args, cwd, env, folder, conversation, resume, text }) {
    if (conversation === null) throw new Error("Claude Code is never launched without an id.");
    const own = await readArguments(args, cwd);
    const settings = JSON.stringify(settingsForLaunch(own.settings, wakeModeIn(env)));
    const systemPrompt = [...own.systemPrompt, BRIEFING].join("\n\n");
    // Each is synced, and a cold wake waits for them all.
    const [settingsFile, briefingFile, turnFile] = await Promise.all([
      writeLaunchFile(folder, "settings.json", settings),
      writeLaunchFile(folder, "briefing", systemPrompt),
      text === null ? undefined : writeLaunchFile(folder, "turn", text),
      writeLaunchFile(folder, "hook", hookScript),
    ]);
    return withRelay(folder, {
      file: await findClaude(env),
      args: [
        ...[resume ? "--resume" : "--session-id", conversation],
        ...["--settings", settingsFile],
        ...["--append-system-prompt-file", briefingFile],
        ...own.rest,
      ],
      // By default, Claude Code stops answering after nine wakes in a row that needed no tool.
      env: { ...env, CLAUDE_CODE_STOP_HOOK_BLOCK_CAP: "0" },
      // Unlike an argument, standard input has no size limit and does not show in `ps`.
      stdin: turnFile,
    });
  },
};

function findClaude(env: NodeJS.ProcessEnv): Promise<string> {
  return findProgram("claude", "@anthropic-ai/claude-code", env);
}

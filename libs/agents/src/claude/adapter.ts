// What Bestir adds to each launch of Claude Code:
//
// - `--session-id`, or `--resume` with the same id: A session is one conversation. After `/clear`,
//   it follows the new one.
// - A briefing, after your own `--append-system-prompt`: Says how to dispatch, wait and report, and
//   what a wake is.
// - Hooks, as a plugin in `--plugin-dir`: Note the end of each turn, hand the agent its wakes, and
//   carry approvals. Your hooks still run, and a `--settings` of yours or of a wrapper stays in
//   force.
// - A second plugin, unless wakes `hold`: Takes a stray closing tag off each warm wake.
// - `--allowedTools`: The commands that need no dialog.
// - `CLAUDE_CODE_STOP_HOOK_BLOCK_CAP=100`: Claude Code counts wakes against its limit on hooks that
//   keep a turn going with no tool call. A hook of Bestir's keeps that limit for your Stop and
//   SubagentStop hooks: 8, or your own value of the variable. A background hook of yours gets the
//   100.
// - `CLAUDE_CODE_RESUME_THRESHOLD_MINUTES`, at a resume: Turns off the offer to resume from a
//   summary.
import { randomUUID } from "node:crypto";
import { rm, symlink } from "node:fs/promises";
import { join } from "node:path";
import { slashCommandIn } from "@bestir/core";
import { Home, makeFolder, programPath } from "@bestir/machine";
import type { Command } from "@bestir/protocol";
import { readSetting } from "@bestir/settings";
import type { Adapter } from "../adapter.ts";
import { BRIEFING, UNASKED_COMMANDS } from "../briefing.ts";
import { findProgram, writeLaunchFile } from "../launch.ts";
import { relayPaths } from "../relay/layout.ts";
import { readApproval } from "./approvals.ts";
import { choicesIn, readArguments, withChoices } from "./arguments.ts";
import { claudeCli } from "./cli.ts";
import { claudeDetector, startupDialogOn } from "./detector.ts";
import { writePlugin } from "./hooks.ts";
import { claudeLog } from "./log.ts";
import { holderOf, observe } from "./observe.ts";
import { isUnknown, noteSlashCommand } from "./slash-command.ts";
import { claudeTranscript, subagentsActiveAt } from "./transcript.ts";
import { asksForTrust } from "./trust.ts";
import { writeUnwrapPlugin } from "./unwrap.ts";
import { claudeUsage } from "./usage.ts";

/** Claude Code offers to resume from a summary after this long, and the prompt waits for the answer. */
const NO_SUMMARY_OFFER = { CLAUDE_CODE_RESUME_THRESHOLD_MINUTES: String(10 * 365 * 24 * 60) };

/** Claude Code. All that Bestir adds goes in by flag, so none of the user's files is touched. */
export const claude: Adapter = {
  kind: claudeCli.kind,
  cli: claudeCli,
  usage: claudeUsage,
  detector: claudeDetector,
  asksForTrust,
  conversations: {
    newId: randomUUID,
    observe,
    transcript: claudeTranscript,
    startupDialogOn,
    subagentsActiveAt,
    commandsAtLaunch: { isUnknown },
    disownsWarmTurns: true,
    readApproval,
    holderOf,
    log: claudeLog,
  },

  async check({ args, cwd, env }) {
    await findProgram(claudeCli, env);
    await readArguments(args, cwd);
    readSetting(env, "claudeWake");
  },

  async prepare({ args, cwd, env, folder, conversation, resume, text }) {
    if (conversation === null) throw new Error("Claude Code is never launched without an id.");
    const own = await readArguments(args, cwd);
    const command = text === null ? null : slashCommandIn(text);
    // Each is synced, and a cold wake waits for them all.
    const [plugin, unwrapPlugin, briefingFile, turnFile, choices] = await Promise.all([
      writePlugin(folder, env),
      readSetting(env, "claudeWake") === "rewake" ? writeUnwrapPlugin(folder) : null,
      writeLaunchFile(folder, "briefing", [...own.systemPrompt, BRIEFING].join("\n\n")),
      text === null || command !== null ? undefined : writeLaunchFile(folder, "turn", text),
      choicesIn(env, conversation),
      command && noteSlashCommand(command, folder, env),
    ]);
    return withRelay(folder, {
      file: await findProgram(claudeCli, env),
      args: [
        ...["--allowedTools", ...UNASKED_COMMANDS.map((pattern) => `Bash(${pattern})`)],
        ...[resume ? "--resume" : "--session-id", conversation],
        ...["--plugin-dir", plugin.path],
        ...(unwrapPlugin === null ? [] : ["--plugin-dir", unwrapPlugin]),
        ...["--append-system-prompt-file", briefingFile],
        ...(command === null ? [] : [command.line]),
        ...withChoices(own.rest, choices),
      ],
      env: { ...env, ...plugin.variables, ...(resume && NO_SUMMARY_OFFER) },
      // Unlike an argument, standard input has no size limit, does not show in `ps`, and is never
      // taken for a command.
      stdin: turnFile,
    });
  },
};

/**
 * Most sessions have no sandbox, so only a shell waits, at a FIFO, and it starts the relay's server
 * when a client opens that. It is in the agent's process group, and so ends with the terminal.
 */
const SERVER_ON_DEMAND = `bell=$1 node=$2 server=$3 folder=$4
shift 4
(
  mkfifo -m 600 "$bell"
  while [ -p "$bell" ]; do : <"$bell"; "$node" "$server" "$folder"; done
) </dev/null >/dev/null 2>&1 &
exec "$@"`;

/**
 * `command` with a relay beside it, in case its sandbox is on. Only `--settings` could let that
 * sandbox write another folder, and it would displace the user's own. But it may always write
 * Claude Code's temporary folder. So the session gets one to itself, and the requests go there.
 */
async function withRelay(folder: string, command: Command): Promise<Command> {
  const { env } = command;
  const { requests, replies, bell } = relayPaths(folder);
  const temporary = join(Home.of(env).session(env.BESTIR_SESSION ?? ""), "tmp");
  const writable = join(temporary, `claude-${process.getuid?.()}`, ".bestir");
  await rm(writable, { recursive: true, force: true });
  await Promise.all([writable, replies].map(makeFolder));
  await symlink(writable, requests);
  const server = [bell, process.execPath, programPath("runner", "relay"), folder];
  return {
    ...command,
    file: "/bin/sh",
    args: ["-c", SERVER_ON_DEMAND, "sh", ...server, command.file, ...command.args],
    env: { ...env, CLAUDE_CODE_TMPDIR: temporary },
  };
}

import { rm, symlink } from "node:fs/promises";
import { join } from "node:path";
import { Home, makeFolder, programPath } from "@bestir/machine";
import type { Command } from "@bestir/protocol";
import { relayPaths } from "../relay/layout.ts";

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
export async function withRelay(folder: string, command: Command): Promise<Command> {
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

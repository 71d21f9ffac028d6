// A wrapper script can export CLAUDE_CONFIG_DIR, CODEX_HOME or HOME after Bestir has launched it.
// So the part of Bestir that runs inside each agent notes the variables that locate its files, as
// `NAME=value` lines in the session's folder, where they outlive the process.
// opencode's plugin loads this file, so it imports nothing but Node's own modules.
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** Claude Code's `hook.sh` has this name too. */
const VARIABLES_FILE = "agent-variables";

/** The path of a file in the folder of the session that has this environment. */
export function sessionFile(env: NodeJS.ProcessEnv, name: string): string {
  return join(env.BESTIR_HOME ?? "", "sessions", env.BESTIR_SESSION ?? "", name);
}

/** A small file there, or null if it is absent or the environment is no session's. */
export function readSessionFile(env: NodeJS.ProcessEnv, name: string): string | null {
  if (!env.BESTIR_SESSION) return null;
  try {
    return readFileSync(sessionFile(env, name), "utf8");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return null;
    throw error;
  }
}

/** The environment that a session was given, corrected by what its agent found in its own. */
export function actualEnvironment(given: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  // One that was read from a process in a terminal is the actual one already.
  const noted = given.BESTIR_TERMINAL ? null : readSessionFile(given, VARIABLES_FILE);
  if (noted === null) return given;
  const lines = noted.split("\n").filter(Boolean);
  return { ...given, ...Object.fromEntries(lines.map((line) => line.split(/=(.*)/s, 2))) };
}

/** Called from inside a session's terminal. An empty value stands for a variable that is unset. */
export function noteVariables(variables: NodeJS.ProcessEnv): void {
  const path = sessionFile(process.env, VARIABLES_FILE);
  const lines = Object.entries(variables).map(([name, value = ""]) => `${name}=${value}\n`);
  writeFileSync(`${path}.new`, lines.join(""), { mode: 0o600 });
  renameSync(`${path}.new`, path);
}

import { access, constants, stat } from "node:fs/promises";
import { homedir, userInfo } from "node:os";
import { dirname, isAbsolute } from "node:path";
import { oneLine } from "@bestir/core";
import { PATH_LENGTH_MAX, Refusal } from "@bestir/protocol";
import which from "which";

const LAST_RESORT_SHELL = "/bin/sh";

async function canEnter(path: string): Promise<boolean> {
  try {
    await access(path, constants.X_OK);
    return isAbsolute(path) && (await stat(path)).isDirectory();
  } catch {
    return false;
  }
}

/** The folder for a new terminal. By default it is the home folder. */
export async function requireFolder(cwd: string | null, env: NodeJS.ProcessEnv): Promise<string> {
  const folder = cwd ?? (env.HOME || homedir());
  if (await canEnter(folder)) return folder;
  const shown = oneLine(folder, PATH_LENGTH_MAX);
  throw new Refusal(`Cannot enter a folder ${shown}. Create it, or choose another --cwd.`);
}

/** Where a terminal comes back: its folder, or the closest one above that is still there. */
export async function nearestFolder(path: string): Promise<string> {
  if (await canEnter(path)) return path;
  return dirname(path) === path ? "/" : nearestFolder(dirname(path));
}

function findShell(name: string, env: NodeJS.ProcessEnv): Promise<string | null> {
  return which(name, { path: env.PATH ?? "", nothrow: true });
}

/** The shell for a new terminal. By default it is the user's. */
export async function requireShell(name: string | null, env: NodeJS.ProcessEnv): Promise<string> {
  if (name === null) return usableShell(undefined, env);
  const path = await findShell(name, env);
  if (path !== null) return path;
  const shown = oneLine(name, PATH_LENGTH_MAX);
  throw new Refusal(`There is no shell ${shown}. Install it, or choose another --shell.`);
}

/** A terminal still comes back when its shell has been uninstalled. */
export async function usableShell(
  own: string | undefined,
  env: NodeJS.ProcessEnv,
): Promise<string> {
  for (const name of [own, env.SHELL, loginShell()]) {
    const path = name ? await findShell(name, env) : null;
    if (path !== null) return path;
  }
  return LAST_RESORT_SHELL;
}

/** A container's user may have no entry in the password file. */
function loginShell(): string | null {
  try {
    return userInfo().shell;
  } catch {
    return null;
  }
}

import { homedir } from "node:os";
import { join } from "node:path";

/** Where `$BESTIR_HOME` is. It is asked before a command is loaded, so this imports little. */
export function homeRootOf(env: NodeJS.ProcessEnv): string {
  return env.BESTIR_HOME || join(homedir(), ".bestir");
}

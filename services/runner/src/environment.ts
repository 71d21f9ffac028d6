import { delimiter, join } from "node:path";
import { quoteWord } from "@bestir/core";
import {
  type Environment,
  type Home,
  newCredential,
  programPath,
  SessionFiles,
  withoutNestingMarkers,
  writeDurably,
} from "@bestir/host";

const EXECUTABLE_MODE = 0o700;

/** Writes the `bestir` that agents find on their PATH: this installation, under this Node. */
export function installCommand(home: Home): Promise<void> {
  const command = [process.execPath, programPath("cli")].map(quoteWord).join(" ");
  return writeDurably(
    join(home.bin, "bestir"),
    `#!/bin/sh\nexec ${command} "$@"\n`,
    EXECUTABLE_MODE,
  );
}

/** The host's environment, as every process that Bestir starts there gets it. */
export function terminalEnvironment(home: Home, hostEnv: NodeJS.ProcessEnv): Environment {
  const folders = (hostEnv.PATH ?? "/usr/bin:/bin").split(delimiter);
  return {
    ...withoutNestingMarkers(hostEnv),
    BESTIR_HOME: home.root,
    PATH: [home.bin, ...folders.filter((folder) => folder !== home.bin)].join(delimiter),
  };
}

/** Fixed at the first launch, so that a resume does not depend on who restarted the services. */
export async function sessionEnvironment(
  home: Home,
  session: string,
  hostEnv: NodeJS.ProcessEnv,
): Promise<Environment> {
  const files = new SessionFiles(home, session);
  const saved = await files.environment();
  if (saved !== null) return saved;
  const env = {
    ...terminalEnvironment(home, hostEnv),
    BESTIR_SESSION: session,
    BESTIR_CREDENTIAL: newCredential(session),
  };
  await files.saveEnvironment(env);
  return env;
}

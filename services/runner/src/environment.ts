import { delimiter, join } from "node:path";
import { chooseAgent, environmentFor } from "@bestir/agents";
import { quoteWord, type Session } from "@bestir/core";
import {
  type Environment,
  type Home,
  newCredential,
  programPath,
  SessionFiles,
  withoutNestingMarkers,
  writeDurably,
} from "@bestir/machine";
import { Refusal } from "@bestir/protocol";

const EXECUTABLE_MODE = 0o700;
/** npm takes the program away during an upgrade: from git, for as long as the build takes. */
const UPGRADE_WAIT_MAX_SECONDS = 300;

/** Writes the `bestir` that agents find on their PATH: this installation, under this Node. */
export function installCommand(home: Home): Promise<void> {
  const program = quoteWord(programPath("cli"));
  const script = `#!/bin/sh
waited=0
until [ -e ${program} ] || [ $waited -ge ${UPGRADE_WAIT_MAX_SECONDS} ]; do
  [ $waited -gt 0 ] || echo "bestir: waiting for an upgrade to finish" >&2
  waited=$((waited + 1))
  sleep 1
done
# The files beside it may still be on their way.
[ $waited -eq 0 ] || sleep 3
exec ${quoteWord(process.execPath)} ${program} "$@"
`;
  return writeDurably(join(home.bin, "bestir"), script, EXECUTABLE_MODE);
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

/** What a session runs with, beyond its spec. */
export interface LaunchSetting {
  readonly env: Environment;
  /** Its profile's and then its own. */
  readonly args: readonly string[];
}

/**
 * Fixed at the first launch, so that a resume depends neither on who restarted the services nor on
 * later edits to its profile. Gives the refusal if that profile can no longer be used.
 */
export async function launchSetting(
  home: Home,
  { id, spec }: Session,
  hostEnv: NodeJS.ProcessEnv,
): Promise<LaunchSetting | Refusal> {
  const files = new SessionFiles(home, id);
  const saved = await files.savedEnvironment();
  if (saved !== null) {
    return { env: saved.variables, args: [...(saved.profile?.args ?? []), ...spec.args] };
  }
  const hostVariables = {
    ...terminalEnvironment(home, hostEnv),
    BESTIR_SESSION: id,
    BESTIR_CREDENTIAL: newCredential(id),
  };
  if (spec.profile === undefined) {
    await files.saveEnvironment(hostVariables);
    return { env: hostVariables, args: spec.args };
  }
  try {
    const choice = chooseAgent(home, spec.profile);
    if (choice.profile?.agent !== spec.agent) {
      return new Refusal(`The profile ${spec.profile} no longer runs ${spec.agent}. Put it back.`);
    }
    const { args } = choice.profile;
    const env = await environmentFor(home, choice, hostVariables);
    await files.saveEnvironment(env, { args, hostVariables });
    return { env, args: [...args, ...spec.args] };
  } catch (error) {
    if (error instanceof Refusal) return error;
    throw error;
  }
}

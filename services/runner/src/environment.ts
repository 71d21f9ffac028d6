import { delimiter, dirname, join } from "node:path";
import { chooseAgent, environmentFor, findAdapter } from "@bestir/agents";
import { planOver, quoteWord, type Session } from "@bestir/core";
import { withPortsOf } from "@bestir/git";
import {
  type CallerEnvironment,
  type Environment,
  type Home,
  newCredential,
  programPath,
  readCaller,
  removeCaller,
  type SavedEnvironment,
  SessionFiles,
  sharedEnvironment,
  withoutNestingMarkers,
  writeDurably,
} from "@bestir/machine";
import { Refusal } from "@bestir/protocol";
import type { ServiceContext } from "@bestir/runtime";

const EXECUTABLE_MODE = 0o700;
/** npm takes the program away during an upgrade: from git, for as long as the build takes. */
const UPGRADE_WAIT_MAX_SECONDS = 300;

type Host = Pick<ServiceContext, "home" | "env">;

/** Writes the `bestir` that agents find on their PATH: this installation, under this Node. */
export function installCommand(home: Home): Promise<void> {
  const program = quoteWord(programPath("cli"));
  const root = join(programPath("cli"), "../../../..");
  const script = `#!/bin/sh
waited=0
until [ -e ${program} ] || [ $waited -ge ${UPGRADE_WAIT_MAX_SECONDS} ]; do
  [ $waited -gt 0 ] || echo "bestir: waiting for an upgrade to finish" >&2
  waited=$((waited + 1))
  sleep 1
done
# npm sets the old package aside while it unpacks the new one, whose files come in any order.
# One that has lain there for long was left by an npm that died.
for old in ${quoteWord(dirname(root))}/.bestir-*; do
  [ ! -e "$old" ] || [ -n "$(find "$old" -prune -cmin +${UPGRADE_WAIT_MAX_SECONDS / 60})" ] || waited=$((waited + 1))
done
before=
while [ $waited -gt 0 ] && [ $waited -lt ${UPGRADE_WAIT_MAX_SECONDS} ]; do
  files=$(ls -R ${quoteWord(root)} 2>&1 | cksum)
  [ "$files" != "$before" ] || break
  before=$files waited=$((waited + 3))
  sleep 3
done
exec ${quoteWord(process.execPath)} ${program} "$@"
`;
  return writeDurably(join(home.bin, "bestir"), script, EXECUTABLE_MODE);
}

/** A caller's environment over the host's, as every process that Bestir starts gets it. */
export function environmentOf(
  { home, env: serviceEnv }: Host,
  caller: CallerEnvironment | null,
): Environment {
  const env = { ...sharedEnvironment(serviceEnv), ...caller?.inherited, ...caller?.added };
  const folders = (env.PATH ?? "/usr/bin:/bin").split(delimiter);
  const path = [home.bin, ...folders.filter((folder) => folder !== home.bin)].join(delimiter);
  return { ...env, BESTIR_HOME: home.root, PATH: path };
}

/** The same, for the caller whose environment was left under `id`. */
export async function environmentById(host: Host, id: string | undefined): Promise<Environment> {
  return environmentOf(host, await readCaller(host.home, id));
}

/** What a session's checks run with. A pull session is never launched, so it has nothing saved. */
export async function sessionEnvironment(host: Host, { id, spec }: Session): Promise<Environment> {
  const saved = await new SessionFiles(host.home, id).environment();
  if (saved !== null) return spec.worktree ? withPortsOf(host.home, id, saved) : saved;
  return { ...(await environmentById(host, spec.environment)), BESTIR_SESSION: id };
}

/** What a session runs with, beyond its spec. */
interface LaunchSettings {
  readonly env: Environment;
  /** Its profile's and then its own. */
  readonly args: readonly string[];
}

/**
 * Fixed at the first launch, so that a resume depends neither on who restarted the services nor on
 * later edits to its profile. Gives the refusal if that profile can no longer be used. `adopted` is
 * the environment of the hand-started agent that the session takes over from.
 */
export async function launchSettings(
  host: Host,
  session: Session,
  adopted?: Environment,
): Promise<LaunchSettings | Refusal> {
  const files = new SessionFiles(host.home, session.id);
  const earlier = await files.savedEnvironment();
  const saved = earlier ?? (await firstEnvironment(host, session, adopted));
  if (saved instanceof Refusal) return saved;
  if (earlier === null) await files.saveEnvironment(saved);
  // The tasks of a plan share one, which goes once they have all started.
  if (planOver(session) === null) await removeCaller(host.home, session.spec.environment);
  return { env: saved.variables, args: [...(saved.profile?.args ?? []), ...session.spec.args] };
}

async function firstEnvironment(
  host: Host,
  { id, spec }: Session,
  adopted: Environment | undefined,
): Promise<Omit<SavedEnvironment, "v"> | Refusal> {
  const source = spec.adopts ? `terminal-${spec.adopts.terminal}` : spec.environment;
  // A reviewer gets what its author's caller gave, and nothing of the author's profile.
  const authors =
    spec.reviews && (await new SessionFiles(host.home, spec.parent ?? "").savedEnvironment());
  const inherited = adopted ?? authors?.profile?.hostVariables ?? authors?.variables;
  const caller = inherited
    ? { inherited: withoutNestingMarkers(inherited), added: {} }
    : await readCaller(host.home, source);
  const variables = {
    ...environmentOf(host, caller),
    BESTIR_SESSION: id,
    BESTIR_CREDENTIAL: newCredential(id),
  };
  const isScript = findAdapter(spec.agent)?.conversations === null;
  if (spec.profile === undefined) return { variables, isScript };
  try {
    const choice = chooseAgent(host.home, spec.profile);
    if (choice.profile?.agent !== spec.agent) {
      return new Refusal(`The profile ${spec.profile} no longer runs ${spec.agent}. Put it back.`);
    }
    return {
      variables: await environmentFor(host.home, choice, variables, caller?.added),
      profile: { args: [...choice.profile.args], hostVariables: variables },
      isScript,
    };
  } catch (error) {
    if (error instanceof Refusal) return error;
    throw error;
  }
}

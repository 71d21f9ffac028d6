import { Bus, type BusAddress } from "@bestir/bus";
import { type Home, membershipOf, PtyClient, type Registration, registered } from "@bestir/machine";
import { ifUnavailable, Refusal } from "@bestir/protocol";
import { readSetting } from "@bestir/settings";

/** The services that `up` runs together in one process. */
export const BUS_SERVICES = ["producer", "fold", "wake-router", "runner", "gateway"] as const;
export const STACK = ["nats", "pty-host", ...BUS_SERVICES] as const;
export type Member = (typeof STACK)[number];

/** As long as a connection to the bus may take. */
const ANSWER_WAIT_MAX_MS = 3_000;

export interface RunningService {
  readonly name: string;
  readonly pid: number;
  readonly version: string;
  /** Null for the server, and for a build that had none. */
  readonly commit: string | null;
}

/** The services of this home whose processes are alive, in the order of the stack. */
export async function runningServices(home: Home): Promise<RunningService[]> {
  const order: readonly string[] = STACK;
  return (await registered(home))
    .flatMap(({ services, pid, version, commit }) =>
      services.map((name) => ({ name, pid, version, commit })),
    )
    .filter(({ name }) => order.includes(name))
    .sort((a, b) => order.indexOf(a.name) - order.indexOf(b.name));
}

/** What of the stack this home runs. A joined host leaves the rest to the centre. */
export async function membersOf(home: Home): Promise<readonly Member[]> {
  return (await membershipOf(home)) === null ? STACK : ["pty-host", "producer", "runner"];
}

/** Whether a command that creates something is to run `up` first. */
export async function needsStart(home: Home, env: NodeJS.ProcessEnv): Promise<boolean> {
  return readSetting(env, "autostart") && (await missingServices(home, env)).length > 0;
}

/** What `up` would start. An outside bus is not ours to run. */
export async function missingServices(home: Home, env: NodeJS.ProcessEnv): Promise<Member[]> {
  const running = new Set((await runningServices(home)).map(({ name }) => name));
  if (readSetting(env, "natsUrl") !== null) running.add("nats");
  return (await membersOf(home)).filter((name) => !running.has(name));
}

/** The processes that run any of these services, for a caller that is going to signal them. */
export async function processesOf(home: Home, names: readonly string[]): Promise<Registration[]> {
  const processes = (await registered(home)).filter(({ services }) =>
    services.some((name) => names.includes(name)),
  );
  if (processes.some(({ isForeign }) => isForeign)) throw otherNamespace();
  return processes;
}

/**
 * For what the first release lacks. Its services run on until they are restarted, and they drop the
 * fields that they do not know, so a task would start too early or never land.
 */
export async function requireUpgradedServices(home: Home): Promise<void> {
  // Only the first release recorded no namespace.
  const isOld = ({ namespace, services }: Registration): boolean =>
    namespace === undefined && services.some((name) => name === "wake-router" || name === "runner");
  if (!(await registered(home)).some(isOld)) return;
  throw new Refusal(
    "The running services are from before the upgrade, and cannot do this. Run `bestir down`, then `bestir up --detach`. Agents keep running.",
  );
}

export function otherNamespace(): Refusal {
  return new Refusal(
    "The stack runs in another PID namespace, as it does when seen from a sandbox or a container. Start and stop it from where it runs.",
  );
}

export function busAnswers(address: BusAddress): Promise<boolean> {
  return answers(Bus.connect(address, "bestir"));
}

export function ptyHostAnswers(home: Home): Promise<boolean> {
  return answers(PtyClient.connect(home, ANSWER_WAIT_MAX_MS));
}

async function answers(connecting: Promise<{ close(): unknown }>): Promise<boolean> {
  const connection = await connecting.catch(ifUnavailable(null));
  await connection?.close();
  return connection !== null;
}

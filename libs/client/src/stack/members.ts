import { type Home, membershipOf, registered } from "@bestir/machine";
import { readSetting } from "@bestir/settings";

/** The services that `up` runs together in one process. */
export const BUS_SERVICES = ["producer", "fold", "wake-router", "runner", "gateway"] as const;
export const STACK = ["nats", "pty-host", ...BUS_SERVICES] as const;
export type Member = (typeof STACK)[number];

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

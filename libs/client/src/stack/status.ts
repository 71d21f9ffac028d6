import { Bus } from "@bestir/bus";
import { busAddress, type Home } from "@bestir/host";
import { type SetAside, Unavailable } from "@bestir/protocol";
import type { Desk } from "../desk.ts";
import { BUS_SERVICES, membersOf, runningServices } from "./members.ts";

export interface StackStatus {
  readonly home: string;
  /** An outside server has no pid here. */
  readonly services: readonly { name: string; pid: number | null; version: string }[];
  readonly missing: readonly string[];
  /** Those whose process lives, and that do not answer on the bus. */
  readonly stuck: readonly string[];
  /** Null when the wake-router could not be asked. */
  readonly setAside: readonly SetAside[] | null;
}

export async function readStatus(
  desk: Desk,
  home: Home,
  env: NodeJS.ProcessEnv,
): Promise<StackStatus> {
  const running = await runningServices(home);
  const bus = await busAddress(home, env)
    .then((address) => Bus.connect(address, "bestir"))
    .catch(nullIfUnavailable);
  const outside =
    bus === null || bus.address.embedded
      ? []
      : [{ name: "nats", pid: null, version: bus.serverVersion }];
  const services = [...outside, ...running];
  const members = new Set(["nats", ...(await membersOf(home))]);
  const missing = [...members].filter((member) => !services.some(({ name }) => name === member));

  // Without a bus nothing else can answer, and only the bus is known to be at fault.
  const expected = BUS_SERVICES.filter((name) => members.has(name) && !missing.includes(name));
  const stuck = bus
    ? await silentAmong(expected, bus, home)
    : missing.includes("nats")
      ? []
      : ["nats"];
  await bus?.close();
  const askable = bus !== null && !stuck.includes("wake-router");
  const setAside = askable ? await desk.ask("set-aside", {}, 0).catch(nullIfUnavailable) : null;
  return { home: home.root, services, missing, stuck, setAside };
}

async function silentAmong(names: readonly string[], bus: Bus, home: Home): Promise<string[]> {
  const host = await home.hostName();
  const answers = await Promise.all(names.map((name) => bus.answers(name, host)));
  return names.filter((_, index) => !answers[index]);
}

function nullIfUnavailable(error: unknown): null {
  if (error instanceof Unavailable) return null;
  throw error;
}

import { Bus } from "@bestir/bus";
import { oneLine } from "@bestir/core";
import { busAddress, Home } from "@bestir/host";
import { type SetAside, Unavailable } from "@bestir/protocol";
import { type OutputFlags, print } from "../output/print.ts";
import { table } from "../output/table.ts";
import { BUS_SERVICES, runningServices, STACK } from "../stack/members.ts";
import { withClient } from "../with-client.ts";

const SET_ASIDE_SHOWN_MAX = 5;
const LINE_LENGTH_MAX = 240;

interface Status {
  readonly home: string;
  /** An outside server has no pid here. */
  readonly services: readonly { name: string; pid: number | null; version: string }[];
  readonly missing: readonly string[];
  /** Those whose process lives, and that do not answer on the bus. */
  readonly stuck: readonly string[];
  /** Null when the wake-router could not be asked. */
  readonly setAside: readonly SetAside[] | null;
}

export async function status(flags: OutputFlags): Promise<void> {
  const home = Home.of(process.env);
  const running = await runningServices(home);
  const bus = await busAddress(home, process.env)
    .then((address) => Bus.connect(address, "bestir"))
    .catch(nullIfUnavailable);
  const outside =
    bus === null || bus.address.embedded
      ? []
      : [{ name: "nats", pid: null, version: bus.serverVersion }];
  const services = [...outside, ...running];
  const missing = STACK.filter((member) => !services.some(({ name }) => name === member));

  // Without a bus nothing else can answer, and only the bus is known to be at fault.
  const expected = BUS_SERVICES.filter((name) => !missing.includes(name));
  const stuck = bus
    ? await silentAmong(expected, bus, home)
    : missing.includes("nats")
      ? []
      : ["nats"];
  await bus?.close();
  const askable = bus !== null && !stuck.includes("wake-router");
  const setAside = askable
    ? await withClient((client) => client.setAside()).catch(nullIfUnavailable)
    : null;
  print<Status>(flags, { home: home.root, services, missing, stuck, setAside }, describe);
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

function describe({ home, services, missing, stuck, setAside }: Status): string {
  if (services.length === 0) return "Bestir is not running. Start it with `bestir up --detach`.";
  const rows = services.map(({ name, pid, version }) => [name, String(pid ?? "outside"), version]);
  const lines = [table([["SERVICE", "PID", "VERSION"], ...rows])];
  if (missing.length > 0) {
    lines.push(
      `Not running: ${missing.join(", ")}. \`bestir up --detach\` starts what is missing.`,
    );
  }
  if (stuck.length > 0) {
    lines.push(
      `Alive but not answering: ${stuck.join(", ")}. See ${home}/logs, then run \`bestir down\` and \`bestir up --detach\`.`,
    );
  }
  for (const { stream, seq, subject, reason } of (setAside ?? []).slice(-SET_ASIDE_SHOWN_MAX)) {
    lines.push(
      oneLine(`Set aside: ${stream} message ${seq} on ${subject}: ${reason}`, LINE_LENGTH_MAX),
    );
  }
  return lines.join("\n");
}

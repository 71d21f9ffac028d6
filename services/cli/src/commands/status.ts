import { Bus } from "@bestir/bus";
import { oneLine } from "@bestir/core";
import { busAddress, Home } from "@bestir/host";
import { type SetAside, Unavailable } from "@bestir/protocol";
import { type OutputFlags, print } from "../output/print.ts";
import { table } from "../output/table.ts";
import { runningServices, STACK } from "../stack/members.ts";
import { withClient } from "../with-client.ts";

const SET_ASIDE_SHOWN_MAX = 5;
const LINE_LENGTH_MAX = 240;

interface Status {
  readonly home: string;
  /** An outside server has no pid here. */
  readonly services: readonly { name: string; pid: number | null; version: string }[];
  readonly missing: readonly string[];
  /** Null when the wake-router could not be asked. */
  readonly setAside: readonly SetAside[] | null;
}

export async function status(flags: OutputFlags): Promise<void> {
  const home = Home.of(process.env);
  const services = [...(await outsideServer(home)), ...(await runningServices(home))];
  const missing = STACK.filter((member) => !services.some(({ name }) => name === member));
  const setAside = await withClient((client) => client.setAside()).catch(nullIfUnavailable);
  print<Status>(flags, { home: home.root, services, missing, setAside }, describe);
}

async function outsideServer(home: Home): Promise<Status["services"]> {
  if (!process.env.BESTIR_NATS_URL) return [];
  const bus = await Bus.connect(await busAddress(home, process.env), "bestir").catch(
    nullIfUnavailable,
  );
  const services = bus === null ? [] : [{ name: "nats", pid: null, version: bus.serverVersion }];
  await bus?.close();
  return services;
}

function nullIfUnavailable(error: unknown): null {
  if (error instanceof Unavailable) return null;
  throw error;
}

function describe({ services, missing, setAside }: Status): string {
  if (services.length === 0) return "Bestir is not running. Start it with `bestir up --detach`.";
  const rows = services.map(({ name, pid, version }) => [name, String(pid ?? "outside"), version]);
  const lines = [table([["SERVICE", "PID", "VERSION"], ...rows])];
  if (missing.length > 0) {
    lines.push(
      `Not running: ${missing.join(", ")}. \`bestir up --detach\` starts what is missing.`,
    );
  }
  for (const { stream, seq, subject, reason } of (setAside ?? []).slice(-SET_ASIDE_SHOWN_MAX)) {
    lines.push(
      oneLine(`Set aside: ${stream} message ${seq} on ${subject}: ${reason}`, LINE_LENGTH_MAX),
    );
  }
  return lines.join("\n");
}

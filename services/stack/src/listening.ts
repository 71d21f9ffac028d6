// The address at which the embedded server is open to other machines, and the flags that set it.
import { isIP } from "node:net";
import { hostname, networkInterfaces } from "node:os";
import { authorisationWarning, BusAccess } from "@bestir/bus";
import { runningServices } from "@bestir/client";
import { type Home, membershipOf, readJson } from "@bestir/machine";
import { Refusal } from "@bestir/protocol";
import { readSetting } from "@bestir/settings";

const DEFAULT_PORT = 4222;
const EVERY_INTERFACE = ["0.0.0.0", "[::]"];

export interface BusFlags {
  readonly listen?: string;
  readonly replicas?: number;
}

/** What `--listen` asks for. Refuses either flag where this home's bus is not of its kind. */
export async function listeningAskedFor(
  home: Home,
  env: NodeJS.ProcessEnv,
  { listen, replicas = 1 }: BusFlags,
): Promise<Endpoint | "off" | undefined> {
  const outside = readSetting(env, "natsUrl") !== null;
  if (replicas > 1 && !outside) {
    throw new Refusal(
      "--replicas is for the centre of a cluster. Make one with `bestir bus init`, and name its servers in BESTIR_NATS_URL.",
    );
  }
  if (listen === undefined) return undefined;
  if (outside || (await membershipOf(home)) !== null) {
    throw new Refusal(
      "--listen opens Bestir's own server, and this home uses another. Leave it out.",
    );
  }
  return listen === "off" ? listen : endpointIn(listen, "--listen");
}

/** Where the embedded server is open to other machines, and what is wrong with that. Null if it is not. */
export async function listeningOf(
  home: Home,
): Promise<{ address: string; warning: string | null } | null> {
  const server = (await runningServices(home)).find(({ name }) => name === "nats");
  const access = await readJson(home.busAccess, BusAccess);
  if (server === undefined || !access?.listen) return null;
  const address = endpointText({ host: access.listen.host, port: access.port });
  return { address, warning: authorisationWarning(server.version) };
}

/** An IPv6 address keeps its brackets. */
export interface Endpoint {
  readonly host: string;
  readonly port: number;
}

/** Reads `HOST`, `HOST:PORT`, `:PORT` or `PORT`, the last two meaning every interface. */
export function endpointIn(text: string, flag: string): Endpoint {
  const bare = text.trim().replace(/^(nats|tls):\/\//, "");
  const whole = isIP(bare) === 6 ? `[${bare}]` : bare.replace(/^:?(?=\d+$)/, "0.0.0.0:");
  const [, host, port = DEFAULT_PORT] = /^([\w.-]+|\[[\da-f:.]+\])(?::(\d+))?$/i.exec(whole) ?? [];
  if (host !== undefined && Number(port) >= 1 && Number(port) <= 65_535) {
    return { host: host.toLowerCase(), port: Number(port) };
  }
  throw new Refusal(
    `${flag} is ${JSON.stringify(text)}, which is no address. Write it like 10.0.0.5:4222 or box.lan.`,
  );
}

export function endpointText({ host, port }: Endpoint): string {
  return `${host}:${port}`;
}

/** Where another machine is likely to reach a server that listens at `endpoint`. */
export function seenFromOutside(endpoint: Endpoint): Endpoint {
  if (!EVERY_INTERFACE.includes(endpoint.host)) return endpoint;
  const outward = Object.values(networkInterfaces())
    .flat()
    .find((one) => one?.family === "IPv4" && !one.internal);
  return { ...endpoint, host: outward?.address ?? hostname() };
}

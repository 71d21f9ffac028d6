import { isIP } from "node:net";
import { hostname, networkInterfaces } from "node:os";
import { Refusal } from "@bestir/protocol";

const DEFAULT_PORT = 4222;
const EVERY_INTERFACE = ["0.0.0.0", "[::]"];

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

export function spell({ host, port }: Endpoint): string {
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

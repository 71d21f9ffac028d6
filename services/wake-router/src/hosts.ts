import type { Bus } from "@bestir/bus";
import {
  hostOperations,
  hostSubject,
  producerOperations,
  type ReplyOf,
  type RequestOf,
  Unavailable,
} from "@bestir/protocol";

/** Shorter than a caller waits for the whole of its own request. */
const HOST_TIMEOUT_MS = 3_000;

const operations = { ...hostOperations, ...producerOperations };
type Operations = typeof operations;

/** Asks a host about what only it can see. Throws `Unavailable` if it is silent. */
export function askHost<Name extends keyof Operations>(
  bus: Bus,
  host: string,
  name: Name,
  request: RequestOf<Operations[Name]>,
): Promise<ReplyOf<Operations[Name]>> {
  return bus.request(hostSubject(host, name), operations[name], request, HOST_TIMEOUT_MS);
}

/** Throws the host's refusal of a launch that could not work there. */
export async function preflight(
  bus: Bus,
  host: string,
  launch: RequestOf<Operations["preflight"]>,
): Promise<ReplyOf<Operations["preflight"]>> {
  return askHost(bus, host, "preflight", launch).catch((error: unknown) => {
    if (!(error instanceof Unavailable)) throw error;
    throw new Unavailable(`no runner answers on host ${host} (check --host, if you gave one)`);
  });
}

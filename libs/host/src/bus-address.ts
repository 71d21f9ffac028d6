import { FORMAT_VERSION, Refusal, Unavailable } from "@bestir/protocol";
import { z } from "zod";
import { readJson } from "./files.ts";
import type { Home } from "./home.ts";

export const BusAccess = z.looseObject({
  v: z.literal(FORMAT_VERSION),
  port: z.number().int(),
  token: z.string(),
});
export type BusAccess = z.infer<typeof BusAccess>;

export interface BusAddress {
  readonly embedded: boolean;
  /** `host:port`, free of credentials, so it may be shown and logged. */
  readonly server: string;
  readonly tls: boolean;
  readonly credentials: { token: string } | { user: string; pass: string } | null;
}

/** Where the bus is. Read it before each connection: the embedded server can change its port. */
export async function busAddress(home: Home, env: NodeJS.ProcessEnv): Promise<BusAddress> {
  if (env.BESTIR_NATS_URL) return outsideAddress(env.BESTIR_NATS_URL);
  const access = await readJson(home.busAccess, BusAccess);
  if (access === null) throw new Unavailable("the bus has never been started");
  return embeddedAddress(access);
}

export function embeddedAddress({ port, token }: BusAccess): BusAddress {
  return { embedded: true, server: `127.0.0.1:${port}`, tls: false, credentials: { token } };
}

function outsideAddress(text: string): BusAddress {
  const url = URL.parse(text.includes("://") ? text : `nats://${text}`);
  if (url === null || url.hostname === "" || !["nats:", "tls:"].includes(url.protocol)) {
    throw new Refusal("BESTIR_NATS_URL is not a NATS address. Write it like nats://host:4222.");
  }
  const user = decodeURIComponent(url.username);
  const pass = decodeURIComponent(url.password);
  return {
    embedded: false,
    server: `${url.hostname}:${url.port || 4222}`,
    tls: url.protocol === "tls:",
    credentials: user === "" ? null : pass === "" ? { token: user } : { user, pass },
  };
}

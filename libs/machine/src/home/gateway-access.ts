import { isIPv6 } from "node:net";
import { join } from "node:path";
import { FORMAT_VERSION } from "@bestir/protocol";
import * as z from "zod";
import { readJson, writeJson } from "../files/files.ts";
import type { Home } from "./home.ts";

/** Where this home's gateway listens, or last did, and the token that it asks for. */
const GatewayAccess = z.looseObject({
  v: z.literal(FORMAT_VERSION),
  address: z.string(),
  port: z.number().int(),
  token: z.string().min(1),
});
export type GatewayAccess = z.infer<typeof GatewayAccess>;

const FILE_NAME = "gateway.json";

export function readGatewayAccess(home: Home): Promise<GatewayAccess | null> {
  return readJson(join(home.root, FILE_NAME), GatewayAccess);
}

export function writeGatewayAccess(home: Home, access: GatewayAccess): Promise<void> {
  return writeJson(join(home.root, FILE_NAME), access);
}

/** Where a program on this machine reaches the gateway. */
export function gatewayOrigin({ address, port }: GatewayAccess): string {
  const reachable = address === "0.0.0.0" || address === "::" ? "127.0.0.1" : address;
  return `http://${isIPv6(reachable) ? `[${reachable}]` : reachable}:${port}`;
}

/** The token is in the fragment, which a browser sends to no server and so to no log. */
export function dashboardLink(access: GatewayAccess): string {
  return `${gatewayOrigin(access)}/#token=${access.token}`;
}

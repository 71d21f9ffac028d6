import type { Client } from "@bestir/client";
import type { ServiceContext } from "@bestir/runtime";
import type { Settings } from "@bestir/settings";
import type { Token } from "./token.ts";

/** What the handlers of requests work with. */
export interface GatewayParts extends ServiceContext {
  readonly client: Client;
  readonly settings: Settings;
  readonly token: Token;
}

import { isIP } from "node:net";
import { count, type Kind, list } from "./kinds.ts";
import type { Declaration } from "./table.ts";

export const ipAddress: Kind<string> = {
  takes: 'an IP address, such as "127.0.0.1" or "0.0.0.0"',
  read(given) {
    const address = String(given).trim().replace("localhost", "127.0.0.1");
    return isIP(address) === 0 ? null : address;
  },
};

/** It must pass as it is in a link, a header and the name of a subprotocol. */
const token: Kind<string> = {
  takes: "16 or more letters, digits, dashes and underscores",
  read: (given) => (typeof given === "string" && /^[\w-]{16,}$/.test(given) ? given : null),
};

const webAddress: Kind<URL> = {
  takes: "a URL that begins with https:// or http://",
  read(given) {
    const url = typeof given === "string" ? URL.parse(given) : null;
    return url?.protocol === "https:" || url?.protocol === "http:" ? url : null;
  },
};

const origins: Kind<readonly string[]> = {
  takes: 'a list of URLs, such as ["https://fleet.example.com"]',
  read(given) {
    const members = list.read(given)?.map((member) => webAddress.read(member)?.origin);
    return members?.every((member) => member !== undefined) ? members : null;
  },
};

export const GATEWAY_SETTINGS = {
  gatewayAddress: {
    key: "gateway_address",
    variable: "BESTIR_GATEWAY_ADDRESS",
    kind: ipAddress,
    default: "127.0.0.1",
    about: "The address that the gateway listens on",
  },
  gatewayPort: {
    key: "gateway_port",
    variable: "BESTIR_GATEWAY_PORT",
    kind: count(1, 65_535),
    default: null,
    about: "Its port. Unset, it picks a free one and keeps it",
  },
  gatewayToken: {
    key: "gateway_token",
    variable: "BESTIR_GATEWAY_TOKEN",
    kind: token,
    default: null,
    about: "The token that it asks for. Unset, it makes one and keeps it",
    secret: true,
  },
  gatewayOrigins: {
    key: "gateway_origins",
    variable: "BESTIR_GATEWAY_ORIGINS",
    kind: origins,
    default: null,
    about: "Other URLs by which it is reached, such as a proxy's",
  },
} as const satisfies Record<string, Declaration>;

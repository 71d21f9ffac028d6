import { isIP } from "node:net";
import { AlertKind } from "@bestir/protocol";
import type { Declaration } from "./kinds.ts";
import { count, flag, type Kind, list, oneOf, text } from "./kinds.ts";

const ipAddress: Kind<string> = {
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

const alertKinds: Kind<readonly AlertKind[]> = {
  takes: `a list of some of: ${AlertKind.options.join(", ")}`,
  read: (given) => AlertKind.array().safeParse(list.read(given)).data ?? null,
};

/** What is served or sent over HTTP, and alerts. */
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
    about: "The gateway's port. Unset, it picks a free one and keeps it",
  },
  gatewayToken: {
    key: "gateway_token",
    variable: "BESTIR_GATEWAY_TOKEN",
    kind: token,
    default: null,
    about: "The gateway's token. Unset, it makes one and keeps it",
    secret: true,
  },
  gatewayOrigins: {
    key: "gateway_origins",
    variable: "BESTIR_GATEWAY_ORIGINS",
    kind: origins,
    default: null,
    about: "Other URLs by which the gateway is reached, such as a proxy's",
  },
  gitHubWebhookSecret: {
    key: "github_webhook_secret",
    variable: "BESTIR_GITHUB_WEBHOOK_SECRET",
    kind: text,
    default: null,
    about: "The secret that GitHub signs its deliveries with. Unset, the webhook is off",
    secret: true,
  },
  alertDesktop: {
    key: "alert_desktop",
    variable: "BESTIR_ALERT_DESKTOP",
    kind: flag,
    default: "false",
    about: "Whether alerts are shown as desktop notifications",
  },
  alertWebhook: {
    key: "alert_webhook",
    variable: "BESTIR_ALERT_WEBHOOK",
    kind: webAddress,
    default: null,
    about: "A URL that alerts are posted to",
    secret: true,
  },
  alertFormat: {
    key: "alert_format",
    variable: "BESTIR_ALERT_FORMAT",
    kind: oneOf("json", "slack", "ntfy"),
    default: null,
    about: "The form that the webhook takes. Unset, it is told from the URL",
  },
  alertCommand: {
    key: "alert_command",
    variable: "BESTIR_ALERT_COMMAND",
    kind: text,
    default: null,
    about: "A shell command that is run for each alert",
  },
  alertOn: {
    key: "alert_on",
    variable: "BESTIR_ALERT_ON",
    kind: alertKinds,
    default: null,
    about: "The kinds of alert to send. Unset, all are",
  },
  alertDigest: {
    key: "alert_digest",
    variable: "BESTIR_ALERT_DIGEST",
    kind: flag,
    default: "false",
    about: "Whether the alert for the end of a plan carries the digest",
  },
  monitorPort: {
    key: "monitor_port",
    variable: "BESTIR_MONITOR_PORT",
    kind: count(1, 65_534),
    default: null,
    about: "Where a process serves /healthz and /metrics. pty-host takes the port after it",
  },
  monitorAddress: {
    key: "monitor_address",
    variable: "BESTIR_MONITOR_ADDRESS",
    kind: ipAddress,
    default: "127.0.0.1",
    about: "The address for monitor_port",
  },
} as const satisfies Record<string, Declaration>;

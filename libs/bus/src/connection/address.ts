import { readFile } from "node:fs/promises";
import { decodeText, type Home, membershipOf, membershipPath, readJson } from "@bestir/machine";
import { FORMAT_VERSION, type Invitation, messageOf, Refusal, Unavailable } from "@bestir/protocol";
import { readSetting, SETTINGS, SettingsFault } from "@bestir/settings";
import * as z from "zod";

/** The user that an embedded server knows its own home by, once it has others. */
export const CENTRE_USER = "centre";

export const BusAccess = z.looseObject({
  v: z.literal(FORMAT_VERSION),
  port: z.number().int(),
  token: z.string(),
  /** Set while the server is open to other machines, and so speaks TLS to all. */
  listen: z.looseObject({ host: z.string(), certificate: z.string() }).optional(),
});
export type BusAccess = z.infer<typeof BusAccess>;

export interface BusAddress {
  readonly embedded: boolean;
  /** `host:port`, or several with commas. It is free of credentials, so it may be shown and logged. */
  readonly server: string;
  readonly tls: boolean;
  /** In PEM. With `pinned`, `ca` is the server's own certificate, and its name does not matter. */
  readonly certificates?: { ca?: string; cert?: string; key?: string; pinned?: boolean };
  readonly credentials:
    | { token: string }
    | { user: string; pass: string }
    | { seed: string }
    | { creds: string }
    | null;
  /** Set for a host that has joined, whose credential confines it. */
  readonly joined?: { host: string; key: string };
  /** How many copies of each store to keep, at least. */
  readonly replicas?: number;
}

/** Where the bus is. Read it before each connection: the embedded server can change its port. */
export async function busAddress(home: Home, env: NodeJS.ProcessEnv): Promise<BusAddress> {
  const url = readSetting(env, "natsUrl");
  const invitation = await membershipOf(home);
  if (invitation !== null && url !== null) {
    throw new Refusal(
      `This home has joined a fleet, and BESTIR_NATS_URL or nats_url names a bus too. Unset that, or remove ${membershipPath(home)}.`,
    );
  }
  if (invitation !== null) return joinedAddress(invitation);
  if (url !== null) return outsideAddress(url, env);
  const access = await readJson(home.busAccess, BusAccess);
  if (access === null) throw new Unavailable("the bus has never been started");
  return embeddedAddress(access);
}

export function embeddedAddress({ port, token, listen }: BusAccess): BusAddress {
  if (listen === undefined) {
    return { embedded: true, server: `127.0.0.1:${port}`, tls: false, credentials: { token } };
  }
  const host = { "0.0.0.0": "127.0.0.1", "[::]": "[::1]" }[listen.host] ?? listen.host;
  return {
    embedded: true,
    server: `${host}:${port}`,
    tls: true,
    certificates: { ca: listen.certificate, pinned: true },
    credentials: { user: CENTRE_USER, pass: token },
  };
}

export function joinedAddress(invitation: Invitation): BusAddress {
  const { host, key, seed, servers, certificate, pinned } = invitation;
  return {
    embedded: false,
    server: servers.join(","),
    tls: true,
    certificates: certificate === null ? {} : { ca: certificate, pinned },
    credentials: { seed },
    joined: { host, key },
  };
}

async function outsideAddress(text: string, env: NodeJS.ProcessEnv): Promise<BusAddress> {
  // A comma in a password belongs to it, unless a scheme follows.
  const separator = text.includes("@") ? /,\s*(?=\w+:\/\/)|,(?![^@]*@)/ : /,/;
  const urls = text
    .split(separator)
    .filter((part) => part.trim() !== "")
    .map(urlIn);
  const [ca, cert, key] = await Promise.all(
    (["natsCa", "natsCert", "natsKey"] as const).map((name) =>
      fileNamedBy(env, name, "-----BEGIN"),
    ),
  );
  if ((cert === undefined) !== (key === undefined)) {
    throw new Refusal("BESTIR_NATS_CERT and BESTIR_NATS_KEY go together. Set both, or neither.");
  }
  return {
    embedded: false,
    server: urls.map((url) => `${url.hostname}:${url.port || 4222}`).join(","),
    tls: urls.some((url) => url.protocol === "tls:") || (ca ?? cert) !== undefined,
    certificates: { ca, cert, key },
    credentials: await credentialsFor(urls, env),
    replicas: readSetting(env, "replicas"),
  };
}

function urlIn(part: string): URL {
  const text = part.trim();
  const url = URL.parse(text.includes("://") ? text : `nats://${text}`);
  if (url === null || url.hostname === "" || !["nats:", "tls:"].includes(url.protocol)) {
    throw new SettingsFault(
      "BESTIR_NATS_URL or nats_url is not a NATS address. Write it like nats://host:4222.",
    );
  }
  return url;
}

async function credentialsFor(
  urls: readonly URL[],
  env: NodeJS.ProcessEnv,
): Promise<BusAddress["credentials"]> {
  const file = await fileNamedBy(env, "natsCreds", "SU");
  if (file?.includes("NATS USER JWT")) return { creds: file };
  if (file !== undefined) return { seed: /^SU[A-Z2-7]+/m.exec(file)?.[0] ?? "" };
  const token = readSetting(env, "natsToken");
  if (token !== null) return { token: token.trim() };
  const url = urls.find(({ username }) => username !== "");
  if (url === undefined) return null;
  const user = decodeURIComponent(url.username);
  const pass = decodeURIComponent(url.password);
  return pass === "" ? { token: user } : { user, pass };
}

/** The text of the file that a setting names, which must have a line that begins with `mark`. */
async function fileNamedBy(
  env: NodeJS.ProcessEnv,
  name: "natsCreds" | "natsCa" | "natsCert" | "natsKey",
  mark: string,
): Promise<string | undefined> {
  const path = readSetting(env, name);
  if (path === null) return undefined;
  const { variable, about } = SETTINGS[name];
  try {
    const lines = decodeText(await readFile(path))
      .split("\n")
      .map((line) => line.trim());
    if (!lines.some((line) => line.startsWith(mark))) throw new Error("it holds something else");
    return `${lines.join("\n")}\n`;
  } catch (error) {
    throw new Refusal(
      `${variable} names ${path}, which cannot be used (${messageOf(error)}). Give the whole path of: ${about}.`,
    );
  }
}

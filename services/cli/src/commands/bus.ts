import { X509Certificate } from "node:crypto";
import { readFile, rm } from "node:fs/promises";
import { isIP } from "node:net";
import { join, resolve } from "node:path";
import { centreUserFor, keyIdOf, newKeyPair, publicKeyOf } from "@bestir/bus";
import { ifPresent, invitationIn, joinTokenOf, writeDurably } from "@bestir/machine";
import { FORMAT_VERSION, firstIssue, NewHostName, Refusal } from "@bestir/protocol";
import {
  BusFolder,
  type Endpoint,
  endpointIn,
  endpointText,
  jetstreamBlock,
  tlsBlock,
} from "@bestir/stack";
import { UsageError } from "../exit.ts";
import { type OutputFlags, print } from "../output/print.ts";

/** The cluster's port is this far above the clients', as with NATS's default 6222 and 4222. */
const ROUTE_PORT_OFFSET = 2_000;

interface InitFlags extends OutputFlags {
  readonly server: string[];
  readonly host?: string[];
  readonly mountedAt?: string;
  readonly storeDir?: string;
}

/** Writes all that servers, the centre and hosts need. Run again, it keeps every key that it can. */
export async function init(path: string, flags: InitFlags): Promise<void> {
  const folder = new BusFolder(resolve(path));
  const servers = flags.server.map((text) => endpointIn(text, "--server"));
  const hosts = [...new Set(flags.host)];
  const error = hosts.map((host) => NewHostName.safeParse(host).error).find(Boolean);
  if (error) throw new UsageError(firstIssue(error));
  if (new Set(servers.map(endpointText)).size !== servers.length || servers.length === 2) {
    throw new UsageError("Give --server once, or for a cluster, three or more different ones.");
  }

  const certificate = await folder.certificate(servers.map(({ host }) => host));
  for (const server of servers) requireName(folder, certificate, server);
  const centre = join(folder.root, "centre.nk");
  const centreSeed = (await ifPresent(readFile(centre, "utf8")))?.trim() ?? newKeyPair().seed;
  await writeDurably(centre, `${centreSeed}\n`);

  const tokenPath = (host: string): string => join(folder.root, `${host}.token`);
  const known = await folder.hosts();
  const roster: Record<string, string> = {};
  for (const host of hosts) {
    const token = await ifPresent(readFile(tokenPath(host), "utf8"));
    // A token that has been moved to its host stays valid.
    const handedOut = token === null && Object.hasOwn(known, host) ? known[host] : undefined;
    const { seed } = token === null ? newKeyPair() : invitationIn(token);
    roster[host] = handedOut ?? publicKeyOf(seed);
    if (handedOut !== undefined) continue;
    const invitation = {
      host,
      servers: servers.map(endpointText),
      certificate,
      pinned: true,
      seed,
    };
    const key = keyIdOf(publicKeyOf(seed));
    await writeDurably(
      tokenPath(host),
      `${joinTokenOf({ v: FORMAT_VERSION, ...invitation, key })}\n`,
    );
  }
  await folder.setHosts(roster);
  const dropped = Object.keys(known).filter((host) => !hosts.includes(host));
  for (const host of dropped) await rm(tokenPath(host), { force: true });

  const authorization = await folder.authorization(centreUserFor(publicKeyOf(centreSeed), hosts));
  const configs = servers.map((_, index) => join(folder.root, `server-${index + 1}.conf`));
  for (const [index, server] of servers.entries()) {
    const root = flags.mountedAt ?? folder.root;
    const text = configFor(
      server,
      servers,
      root,
      flags.storeDir ?? join(root, `data-${index + 1}`),
    );
    await writeDurably(configs[index] ?? "", `${text}${authorization}\n`);
  }

  const env = {
    BESTIR_NATS_URL: servers.map((server) => `tls://${endpointText(server)}`).join(","),
    BESTIR_NATS_CREDS: centre,
    BESTIR_NATS_CA: folder.certificatePath,
    BESTIR_REPLICAS: servers.length === 1 ? "1" : "3",
  };
  const tokens = Object.fromEntries(hosts.map((host) => [host, tokenPath(host)]));
  print(flags, { configs, env, tokens, dropped }, () =>
    [
      "Start each server, or send SIGHUP to one that runs:",
      ...configs.map((config) => `  nats-server --config ${config}`),
      "Run `bestir up` at the centre with:",
      ...Object.entries(env).map(([name, value]) => `  ${name}=${value}`),
      ...hosts.map((host) => `On host ${host}: bestir join --file ${tokenPath(host)}`),
      ...dropped.map((host) => `Host ${host} was not named, so its key is gone.`),
    ].join("\n"),
  );
}

/** The centre and the other servers check the name. Only joined hosts pin the certificate. */
function requireName(folder: BusFolder, certificate: string, { host }: Endpoint): void {
  const name = host.replace(/^\[|\]$/g, "");
  const parsed = new X509Certificate(certificate);
  if (isIP(name) ? parsed.checkIP(name) : parsed.checkHost(name)) return;
  throw new Refusal(
    `${folder.certificatePath} was not made for ${name}. Name the same servers as before, or use a new folder and join every host again.`,
  );
}

function configFor(
  server: Endpoint,
  servers: readonly Endpoint[],
  root: string,
  store: string,
): string {
  const routeTo = ({ host, port }: Endpoint) => ({ host, port: port + ROUTE_PORT_OFFSET });
  const routes = servers
    .filter((one) => one !== server)
    .map((one) => `nats://${endpointText(routeTo(one))}`);
  const cluster = `cluster {
  name: "bestir"
  port: ${routeTo(server).port}
  routes: ${JSON.stringify(routes)}
  no_advertise: true
  # A server that is cut off, rather than stopped, is given up within seconds.
  ping_interval: "2s"
  ${tlsBlock(root, { mutual: true })}
}
`;
  return `# Written by \`bestir bus init\`.
server_name: "bestir-${servers.indexOf(server) + 1}"
port: ${server.port}
${jetstreamBlock(store)}
${tlsBlock(root, { mutual: false })}
${routes.length > 0 ? cluster : ""}`;
}

import { randomBytes } from "node:crypto";
import { createServer } from "node:net";
import { join } from "node:path";
import {
  Bus,
  BusAccess,
  type BusAddress,
  CENTRE_USER,
  embeddedAddress,
  newKeyPair,
} from "@bestir/bus";
import { runningServices, stopServices } from "@bestir/client";
import {
  errorCode,
  type Home,
  readJson,
  register,
  withLock,
  writeDurably,
  writeJson,
} from "@bestir/machine";
import { FORMAT_VERSION, messageOf, Refusal, Unavailable } from "@bestir/protocol";
import { readSettings, withFlags } from "@bestir/settings";
import { locateNatsServer } from "../nats-binary/locate.ts";
import { BusFolder, JETSTREAM_SETTINGS, jetstreamBlock, tlsBlock } from "./bus-folder.ts";
import { startDaemon, untilReady } from "./daemon.ts";
import { type Endpoint, seenFromOutside, spell } from "./endpoint.ts";

const TOKEN_SIZE_BYTES = 32;
const LOOPBACK = "127.0.0.1";

const folderOf = (home: Home): BusFolder => new BusFolder(join(home.root, "bus"));
const configOf = (home: Home): string => join(home.nats, "server.conf");

/** Starts this home's own nats-server, syncing every write. Unless it listens, it is on loopback only. */
export async function startEmbeddedServer(
  home: Home,
  env: NodeJS.ProcessEnv,
  progress: (line: string) => void,
): Promise<void> {
  const earlier = await readJson(home.busAccess, BusAccess);
  // Two servers on one store would ruin it, so one that answers is kept, registered or not.
  if (earlier !== null && (await answers(embeddedAddress(earlier)))) return;

  const { path, version } = await locateNatsServer({ env: serverEnvironment(env), progress });
  const known = earlier ?? newAccess();
  // Other machines know the port of a server that listens, so that one cannot move.
  if (known.listen) await requireFree({ host: known.listen.host, port: known.port });
  const access = known.listen ? known : { ...known, port: await freePort(known.port) };
  await writeConfig(home, access);
  await writeJson(home.busAccess, access);

  const store = access.listen ? [] : ["--store_dir", home.nats];
  const command = [path, "--config", configOf(home), ...store] as const;
  const daemon = await startDaemon(home, "nats", command, { PATH: env.PATH });
  await register(home, daemon.pid, ["nats"], version);
  await untilReady(home, "nats-server", () => answers(embeddedAddress(access)), daemon.failure);
}

/** Opens the server to other machines from its next start on, or closes it. One that runs otherwise is stopped. */
export async function setListening(home: Home, at: Endpoint | "off"): Promise<void> {
  const { listen: before, ...access } = (await readJson(home.busAccess, BusAccess)) ?? newAccess();
  if (at === "off" ? !before : before?.host === at.host && access.port === at.port) return;
  let next: BusAccess = access;
  if (at !== "off") {
    // The server itself may be what holds the port.
    await requireFree(at.port === access.port ? { ...at, port: 0 } : at);
    const certificate = await folderOf(home).certificate([seenFromOutside(at).host]);
    next = { ...access, port: at.port, listen: { ...before, host: at.host, certificate } };
  }
  await stopServices(home, ["nats"]);
  await writeJson(home.busAccess, next);
}

/**
 * Lets a host connect with this key, or with null no longer, and has the server read its list of
 * users again. That closes every connection whose user has gone.
 */
export function admitToEmbeddedServer(
  home: Home,
  host: string,
  publicKey: string | null,
): Promise<void> {
  return withLock(home, "stack", async () => {
    const folder = folderOf(home);
    const { [host]: _, ...others } = await folder.hosts();
    await folder.setHosts(publicKey === null ? others : { ...others, [host]: publicKey });
    const access = await readJson(home.busAccess, BusAccess);
    const server = (await runningServices(home)).find(({ name }) => name === "nats");
    if (!access?.listen || server === undefined) return;
    // A server does not say when it has reloaded, but from then on it knows this powerless user.
    const { publicKey: nkey, seed } = newKeyPair();
    const nothing = { deny: [">"] };
    await writeConfig(home, access, {
      nkey,
      permissions: { publish: nothing, subscribe: nothing },
    });
    process.kill(server.pid, "SIGHUP");
    const witness = { ...embeddedAddress(access), credentials: { seed } };
    await untilReady(
      home,
      "nats-server",
      () => answers(witness),
      async () => null,
    );
  });
}

function newAccess(): BusAccess {
  return { v: FORMAT_VERSION, port: 0, token: randomBytes(TOKEN_SIZE_BYTES).toString("hex") };
}

async function writeConfig(
  home: Home,
  { port, token, listen }: BusAccess,
  ...users: object[]
): Promise<void> {
  const folder = folderOf(home);
  const lines = listen
    ? [
        jetstreamBlock(home.nats),
        tlsBlock(folder.root, { mutual: false }),
        await folder.authorization({ user: CENTRE_USER, password: token }, ...users),
      ]
    : [`authorization { token: "${token}" }`, `jetstream { ${JETSTREAM_SETTINGS} }`];
  await writeDurably(
    configOf(home),
    `# Written by \`bestir up\` at each start.
listen: "${spell({ host: listen?.host ?? LOOPBACK, port })}"
${lines.join("\n")}
`,
  );
}

/** The search for a server reads variables, so what the settings file says of it becomes those. */
export function serverEnvironment(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const { natsServerBin, natsReleasesUrl, cache } = readSettings(env);
  return withFlags(env, { natsServerBin, natsReleasesUrl, cache });
}

async function answers(address: BusAddress): Promise<boolean> {
  try {
    await (await Bus.connect(address, "bestir")).close();
    return true;
  } catch (error) {
    if (error instanceof Unavailable) return false;
    throw error;
  }
}

async function requireFree(at: Endpoint): Promise<void> {
  await bind(at).catch((error: unknown) => {
    const causes: Record<string, string> = {
      EADDRINUSE: `something else has port ${at.port}`,
      EADDRNOTAVAIL: "this machine has no such address",
      EACCES: `port ${at.port} is for root only`,
    };
    throw new Refusal(
      `Cannot listen on ${at.host}: ${causes[errorCode(error) ?? ""] ?? messageOf(error)}. Run \`bestir up\` with another --listen, or with --listen off.`,
    );
  });
}

/** `preferred` if it is free, or else any port that is. */
function freePort(preferred: number): Promise<number> {
  return bind({ host: LOOPBACK, port: preferred }).catch(() => bind({ host: LOOPBACK, port: 0 }));
}

/** Takes a port and lets it go again. */
function bind({ host, port }: Endpoint): Promise<number> {
  return new Promise((resolve, reject) => {
    const server = createServer().on("error", reject);
    server.listen(port, host.replace(/^\[|\]$/g, ""), () => {
      const address = server.address();
      server.close(() => resolve(typeof address === "object" ? (address?.port ?? 0) : 0));
    });
  });
}

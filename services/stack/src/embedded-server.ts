// This home's own nats-server: its configuration, its start, and which hosts it admits.

import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import {
  Bus,
  BusAccess,
  busAddress,
  CENTRE_USER,
  embeddedAddress,
  newKeyPair,
  takesWrites,
} from "@bestir/bus";
import { busAnswers, processesOf, runningServices, stopServices } from "@bestir/client";
import {
  errorCode,
  type Home,
  lockFile,
  readJson,
  register,
  withLock,
  writeDurably,
  writeJson,
} from "@bestir/machine";
import { FORMAT_VERSION, messageOf, Refusal } from "@bestir/protocol";
import { readSettings, withFlags } from "@bestir/settings";
import getPort, { clearLockedPorts } from "get-port";
import { BusFolder, JETSTREAM_SETTINGS, jetstreamBlock, tlsBlock } from "./bus-folder.ts";
import { startDaemon, untilReady } from "./daemon.ts";
import { type Endpoint, endpointText, seenFromOutside } from "./listening.ts";
import { locateNatsServer } from "./nats-binary/locate.ts";

const TOKEN_SIZE_BYTES = 32;
const LOOPBACK = "127.0.0.1";
const STORE_LOCK = "nats/server.lock";
/** A server that has just been killed takes a moment to let go of its files. */
const STORE_LOCK_WAIT_MAX_MS = 2_000;

const folderOf = (home: Home): BusFolder => new BusFolder(join(home.root, "bus"));
const configOf = (home: Home): string => join(home.nats, "server.conf");

/** Starts this home's own nats-server, syncing every write. Unless it listens, it is on loopback only. */
export async function startEmbeddedServer(
  home: Home,
  env: NodeJS.ProcessEnv,
  progress: (line: string) => void,
  { upgrade = true } = {},
): Promise<void> {
  const earlier = await readJson(home.busAccess, BusAccess);
  // A server that an earlier release started holds no lock, so one that answers is kept.
  if (earlier !== null && (await busAnswers(embeddedAddress(earlier)))) return;

  const { path, version } = await locateNatsServer({
    env: serverEnvironment(env),
    progress,
    upgrade,
  });
  // Two servers on one store would ruin it. The server inherits the lock, and so holds it until it exits.
  const lock = await lockFile(join(home.root, STORE_LOCK), STORE_LOCK_WAIT_MAX_MS);
  if (lock === null) {
    throw new Refusal(
      `Another nats-server is using ${home.nats}, and does not answer here. Run \`bestir down\` where it was started, or end that process.`,
    );
  }
  try {
    const known = earlier ?? newAccess();
    // Other machines know the port of a server that listens, so that one cannot move.
    if (known.listen) await requireFree({ host: known.listen.host, port: known.port });
    const access = known.listen ? known : { ...known, port: await portFor(known) };
    await writeConfig(home, access);
    await writeJson(home.busAccess, access);

    const store = access.listen ? [] : ["--store_dir", home.nats];
    const command = [path, "--config", configOf(home), ...store] as const;
    const daemon = await startDaemon(
      home,
      "nats",
      command,
      { PATH: env.PATH },
      { inherit: lock.fd },
    );
    await register(home, daemon.pid, { services: ["nats"], version, lock: STORE_LOCK });
    await untilReady(
      home,
      "nats-server",
      () => busAnswers(embeddedAddress(access)),
      daemon.failure,
    );
  } finally {
    await lock.close();
  }
}

/** Opens the server to other machines from its next start on, or closes it. A running one is stopped if this changes its address. */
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
 * Lets a host connect with this key, or with null revokes it, and has the server reload its list of
 * users. That closes every connection whose user has gone.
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
    const [server] = await processesOf(home, ["nats"]);
    if (!access?.listen || server === undefined) return;
    // A server does not say when it has reloaded, but only then does it admit this new user, who may do nothing.
    const { publicKey: nkey, seed } = newKeyPair();
    const nothing = { deny: [">"] };
    await writeConfig(home, access, {
      nkey,
      permissions: { publish: nothing, subscribe: nothing },
    });
    process.kill(server.pid, "SIGHUP");
    const probe = { ...embeddedAddress(access), credentials: { seed } };
    await untilReady(home, "nats-server", () => busAnswers(probe));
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
listen: "${endpointText({ host: listen?.host ?? LOOPBACK, port })}"
${lines.join("\n")}
`,
  );
}

/** The search for a server reads variables, so what the settings file says of it becomes those. */
export function serverEnvironment(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const { natsServerBin, natsReleasesUrl, cache } = readSettings(env);
  return withFlags(env, { natsServerBin, natsReleasesUrl, cache });
}

/** The port that it had if that is free, or else any other. */
function portFor({ port }: BusAccess): Promise<number> {
  // Otherwise a port that this process was given before would count as taken.
  clearLockedPorts();
  return getPort({ host: LOOPBACK, port });
}

async function requireFree({ host, port }: Endpoint): Promise<void> {
  const server = createServer().listen(port, host.replace(/^\[|\]$/g, ""));
  await once(server, "listening").catch((error: unknown) => {
    const causes: Record<string, string> = {
      EADDRINUSE: `something else has port ${port}`,
      EADDRNOTAVAIL: "this machine has no such address",
      EACCES: `port ${port} is for root only`,
    };
    throw new Refusal(
      `Cannot listen on ${host}: ${causes[errorCode(error) ?? ""] ?? messageOf(error)}. Run \`bestir up\` with another --listen, or with --listen off.`,
    );
  });
  await once(server.close(), "close");
}

/** Stops an embedded server that a full disk has left unable to write, so that `up` starts another. */
export async function stopSpentServer(
  home: Home,
  env: NodeJS.ProcessEnv,
  progress: (line: string) => void,
): Promise<void> {
  if (!(await runningServices(home)).some(({ name }) => name === "nats")) return;
  // If the server cannot be reached, the rest of the start reports that.
  const isWritable = await busAddress(home, env)
    .then((address) => Bus.connect(address, "bestir"))
    .then(async (bus) => {
      const answer = bus.address.embedded ? takesWrites(bus) : Promise.resolve(true);
      return answer.finally(() => bus.close());
    })
    .catch(() => true);
  if (isWritable) return;
  progress("The bus takes no writes, as after a full disk, so it is being restarted.");
  await stopServices(home, ["nats"]);
}

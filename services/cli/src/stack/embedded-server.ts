import { randomBytes } from "node:crypto";
import { createServer } from "node:net";
import { join } from "node:path";
import { Bus } from "@bestir/bus";
import {
  BusAccess,
  embeddedAddress,
  type Home,
  readJson,
  register,
  writeDurably,
  writeJson,
} from "@bestir/host";
import { FORMAT_VERSION, Unavailable } from "@bestir/protocol";
import { locateNatsServer } from "../nats-binary/locate.ts";
import { startDaemon, untilReady } from "./daemon.ts";

const TOKEN_SIZE_BYTES = 32;

/** Starts this home's own nats-server: loopback only, behind a token, syncing every write. */
export async function startEmbeddedServer(
  home: Home,
  env: NodeJS.ProcessEnv,
  progress: (line: string) => void,
): Promise<void> {
  const earlier = await readJson(home.busAccess, BusAccess);
  // Two servers on one store would ruin it, so one that answers is kept, registered or not.
  if (earlier !== null && (await answers(earlier))) return;

  const { path, version } = await locateNatsServer({ env, progress });
  const access: BusAccess = {
    ...earlier,
    v: FORMAT_VERSION,
    port: await freePort(earlier?.port ?? 0),
    token: earlier?.token ?? randomBytes(TOKEN_SIZE_BYTES).toString("hex"),
  };
  const config = join(home.nats, "server.conf");
  await writeDurably(config, configFor(access));
  await writeJson(home.busAccess, access);

  const command = [path, "--config", config, "--store_dir", home.nats] as const;
  const daemon = await startDaemon(home, "nats", command, { PATH: env.PATH });
  await register(home, daemon.pid, ["nats"], version);
  await untilReady(home, "nats-server", () => answers(access), daemon.failure);
}

function configFor({ port, token }: BusAccess): string {
  return `# Written by \`bestir up\` at each start.
listen: "127.0.0.1:${port}"
authorization { token: "${token}" }
jetstream { sync_interval: always }
`;
}

async function answers(access: BusAccess): Promise<boolean> {
  try {
    await (await Bus.connect(embeddedAddress(access), "bestir")).close();
    return true;
  } catch (error) {
    if (error instanceof Unavailable) return false;
    throw error;
  }
}

/** `preferred` if it is free, or else any port that is. */
function freePort(preferred: number): Promise<number> {
  return new Promise((resolve, reject) => {
    const server = createServer();
    server.on("error", (error) => (preferred === 0 ? reject(error) : resolve(freePort(0))));
    server.listen(preferred, "127.0.0.1", () => {
      const address = server.address();
      server.close(() => resolve(typeof address === "object" ? (address?.port ?? 0) : 0));
    });
  });
}

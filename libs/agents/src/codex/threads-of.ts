import { once } from "node:events";
import { readdir, readFile, readlink, realpath, stat } from "node:fs/promises";
import { connect } from "node:net";
import { join } from "node:path";
import { ifPresent, processReader, VERSION, withSocketPath } from "@bestir/machine";
import * as z from "zod";
import { codexHome } from "./rollout.ts";
import { messageIn, Requests } from "./rpc.ts";

const LOCKS = "thread-writer-locks";
const LOCK = new RegExp(`/${LOCKS}/([0-9a-f-]{36})\\.lock$`);
const DAEMON_SOCKET = "app-server-control/app-server-control.sock";
const DAEMON_TIMEOUT_MS = 3_000;
/** The server through which an interface lends its own tools to the threads that it opens. */
const INTERFACE_TOOLS = "codex_tui";
const TCP_LISTEN = "0A";

const Loaded = z.object({ data: z.array(z.uuid()) });
const Servers = z.object({ data: z.array(z.object({ httpOrigin: z.url().nullable() })) });

export interface OpenThread {
  readonly id: string;
  /** In Unix milliseconds. */
  readonly openedAt: number;
}

/**
 * The threads that a Codex process has open, by proof and never by folder or time. None for any
 * other process, and on a system without /proc.
 */
export async function threadsOf(env: NodeJS.ProcessEnv, pid: number): Promise<OpenThread[]> {
  const name = await readFile(`/proc/${pid}/comm`, "utf8").catch(() => "");
  if (!name.startsWith("codex")) return [];
  const files = await openFilesOf(pid);
  // On its own it holds a lock on each. Under the shared daemon, which holds them all, each thread
  // names a port that its interface listens on.
  const locked = files.flatMap((path) => LOCK.exec(path)?.[1] ?? []);
  const ports = locked.length > 0 ? [] : await listeningPorts(pid, files);
  const ids = ports.length > 0 ? await threadsServedBy(env, ports).catch(() => []) : locked;
  const threads = await Promise.all(
    ids.map(async (id) => {
      const lock = await ifPresent(stat(join(codexHome(env), LOCKS, `${id}.lock`)));
      return lock === null ? [] : { id, openedAt: lock.mtimeMs };
    }),
  );
  return threads.flat();
}

/** The Codex, or the daemon, that has a thread open. Without /proc, Codex itself says so at the launch. */
export async function holderOf(env: NodeJS.ProcessEnv, thread: string): Promise<number | null> {
  for (const pid of (await processReader()).pids) {
    if ((await threadsOf(env, pid)).some(({ id }) => id === thread)) return pid;
  }
  return null;
}

/** A file may be closed, or the process end, at any point of this. */
async function openFilesOf(pid: number): Promise<string[]> {
  const folder = `/proc/${pid}/fd`;
  const numbers = await readdir(folder).catch(() => []);
  return Promise.all(numbers.map((number) => readlink(join(folder, number)).catch(() => "")));
}

async function listeningPorts(pid: number, files: readonly string[]): Promise<number[]> {
  const table = await readFile(`/proc/${pid}/net/tcp`, "utf8").catch(() => "");
  return table.split("\n").flatMap((line) => {
    const [, local = "", , state, , , , , , inode] = line.trim().split(/\s+/);
    const isOwn = state === TCP_LISTEN && files.includes(`socket:[${inode}]`);
    return isOwn ? Number.parseInt(local.split(":")[1] ?? "", 16) : [];
  });
}

/** Asks the daemon, and joins no thread there. */
async function threadsServedBy(env: NodeJS.ProcessEnv, ports: number[]): Promise<string[]> {
  const { WebSocket } = await import("ws");
  const signal = AbortSignal.timeout(DAEMON_TIMEOUT_MS);
  const path = await realpath(join(codexHome(env), DAEMON_SOCKET));
  return withSocketPath(path, async (socket) => {
    const createConnection = (): ReturnType<typeof connect> => connect(socket);
    const daemon = new WebSocket("ws://localhost", { createConnection, perMessageDeflate: false });
    const requests = new Requests((text) => daemon.send(text));
    daemon.on("error", () => {});
    daemon.on("message", (data) => requests.settle(messageIn(String(data)) ?? {}));

    async function ask(): Promise<string[]> {
      await once(daemon, "open");
      await requests.call("initialize", { clientInfo: { name: "bestir", version: VERSION } });
      const { data: threads } = Loaded.parse(await requests.call("thread/loaded/list", {}));
      const own = await Promise.all(threads.map(async (id) => ((await isOwn(id)) ? id : [])));
      return own.flat();
    }
    async function isOwn(threadId: string): Promise<boolean> {
      const query = { threadId, serverName: INTERFACE_TOOLS, detail: "toolsAndAuthOnly" };
      // A thread may have been unloaded since it was listed.
      const reply = await requests.call("mcpServerStatus/list", query).catch(() => null);
      const origin = Servers.safeParse(reply).data?.data[0]?.httpOrigin;
      return Boolean(origin) && ports.includes(Number(new URL(origin ?? "").port));
    }

    try {
      return await Promise.race([ask(), once(daemon, "close", { signal }).then(() => [])]);
    } finally {
      daemon.terminate();
    }
  });
}

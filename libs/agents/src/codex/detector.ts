import { once } from "node:events";
import { readdir, readFile, readlink, realpath, stat } from "node:fs/promises";
import { connect } from "node:net";
import { join } from "node:path";
import { ifPresent, processReader, VERSION, withSocketPath } from "@bestir/machine";
import { AgentInfo } from "@bestir/protocol";
import * as z from "zod";
import type { Detail, Detector } from "../adapter.ts";
import { type Dialogs, dialogAmong, footerOf } from "../dialogs.ts";
import { jsonAs, tailReader } from "../transcript.ts";
import { withoutChoices } from "./arguments.ts";
import { codexCli } from "./cli.ts";
import { codexHome, findRollout, isToolCall, kindOf, openingOf, RolloutRow } from "./rollout.ts";
import { messageIn, Requests } from "./rpc.ts";
import { UsageRecord } from "./usage.ts";

/** What the end of a rollout says. */
interface Tail extends Detail {
  /** When the turn that is under way last moved, in Unix milliseconds, or 0 between turns. */
  readonly movedAt: number;
  /** When its latest turn began. */
  readonly promptedAt: number;
}

const UNSAVED: Tail = { saved: false, usingTool: false, movedAt: 0, promptedAt: 0 };
/** The conversations whose tails are kept between looks. */
const FOLLOWED_MAX = 256;

interface Followed {
  readonly tail: () => Promise<Tail>;
  opening: Awaited<ReturnType<typeof openingOf>>;
}

/** Codex keeps no note of its state, so that is read from its rollout, and dialogs from its screen. */
export const codexDetector: Detector = detectorWith(new Map());

function detectorWith(followed: Map<string, Followed>): Detector {
  async function read(
    env: NodeJS.ProcessEnv,
    id: string,
  ): Promise<Tail & Pick<Followed, "opening">> {
    if (!followed.has(id) && followed.size >= FOLLOWED_MAX) followed.clear();
    const one = followed.get(id) ?? { tail: follow(env, id), opening: null };
    followed.set(id, one);
    const path = one.opening === null ? await findRollout(env, id) : null;
    if (path !== null) one.opening = await openingOf(path);
    return { ...(await one.tail()), opening: one.opening };
  }

  return {
    cli: codexCli,
    follow,
    dialogOn,
    resumeFlags: async (flags) => withoutChoices(flags),
    async detect(env, pid, notBefore, screen) {
      const threads = await Promise.all(
        (await threadsOf(env, pid)).map(async ({ id, openedAt }) => {
          const thread = await read(env, id);
          return { ...thread, id, openedAt, usedAt: Math.max(openedAt, thread.promptedAt) };
        }),
      );
      // It keeps a conversation open for a while after `/clear`, and its subagents' too.
      const [shown] = threads
        .filter(({ id, opening }) => (opening?.session_id ?? id) === id)
        .sort((a, b) => b.usedAt - a.usedAt);
      if (shown === undefined) return null;
      const dialog = dialogOn(await screen());
      const cwd = AgentInfo.shape.cwd.safeParse(shown.opening?.cwd).data;
      // A turn that a kill left open is not taken up again by a resume.
      const inTurn = shown.movedAt >= Math.max(notBefore, shown.openedAt);
      const state = dialog ? "awaiting_user" : inTurn ? "thinking" : "waiting";
      return { sessionId: shown.id, state, ...(cwd && { cwd }), ...(dialog && { dialog }) };
    },
  };
}

function follow(env: NodeJS.ProcessEnv, conversation: string): () => Promise<Tail> {
  return tailReader(() => findRollout(env, conversation), UNSAVED, tailIn);
}

function tailIn(lines: readonly string[], earlier: Tail): Tail {
  let tail: Tail = { ...earlier, saved: true };
  for (const line of lines) {
    const row = jsonAs(RolloutRow, line);
    if (row !== undefined) tail = { ...tail, ...newsIn(row) };
  }
  return tail;
}

function newsIn(row: RolloutRow): Partial<Tail> {
  const kind = kindOf(row);
  const at = Date.parse(row.timestamp ?? "") || 0;
  if (isToolCall(kind)) return { movedAt: at, usingTool: true };
  if (kind.endsWith("_call_output")) return { movedAt: at, usingTool: false };
  switch (kind) {
    case "event_msg/task_started":
      return { movedAt: at, usingTool: false, promptedAt: at };
    case "event_msg/task_complete":
    case "event_msg/turn_aborted":
      return { movedAt: 0, usingTool: false };
    case "token_usage_record": {
      const { model, usage } = UsageRecord.safeParse(row.payload).data ?? {};
      const label = AgentInfo.shape.model.safeParse(model).data;
      return { model: label, contextTokens: usage?.input_tokens };
    }
    default:
      return {};
  }
}

/** No conversation is open behind one of these, so the screen is the only way to know. */
const STARTUP_DIALOGS: Dialogs = [
  ["Trust this folder?", /Trust this folder\?/],
  ["Sign in", /Choose how you want to use Codex|Sign in with ChatGPT/],
  ["Hooks need review", /Hooks need review/],
  ["Working directory", /Working directory · resume/],
  ["Open in another app", /This conversation is open in another app/],
  ["Update available", /Update now/],
];

const TURN_DIALOGS: Dialogs = [
  ["permission prompt", /^\s*(Would you like to|Do you want to|Allow) .*\?/m],
  ["question", /^\s*Question \d+\/\d+/m],
];

/** A dialog takes the place of the input box, and names its keys in its last lines. */
const FOOTER_LINES = 2;
const FOOTER = /Press enter to (confirm|continue)|\benter (to submit|continue|confirm|select)\b/;

export function startupDialogOn(screen: string): string | null {
  return (
    dialogAmong(STARTUP_DIALOGS, screen) ?? (endsInDialog(screen) ? "a start-up question" : null)
  );
}

/** The name of the dialog that a screen ends in. */
function dialogOn(screen: string): string | null {
  if (!endsInDialog(screen)) return null;
  return dialogAmong(TURN_DIALOGS, screen) ?? dialogAmong(STARTUP_DIALOGS, screen) ?? "dialog";
}

function endsInDialog(screen: string): boolean {
  return FOOTER.test(footerOf(screen, FOOTER_LINES));
}

const LOCKS = "thread-writer-locks";
const LOCK = new RegExp(`/${LOCKS}/([0-9a-f-]{36})\\.lock$`);
const DAEMON_SOCKET = "app-server-control/app-server-control.sock";
const DAEMON_TIMEOUT_MS = 3_000;
/** The server through which an interface lends its own tools to the threads that it opens. */
const INTERFACE_TOOLS = "codex_tui";
const TCP_LISTEN = "0A";

const Loaded = z.object({ data: z.array(z.uuid()) });
const Servers = z.object({ data: z.array(z.object({ httpOrigin: z.url().nullable() })) });

interface OpenThread {
  readonly id: string;
  /** In Unix milliseconds. */
  readonly openedAt: number;
}

/**
 * The threads that a Codex process has open, by proof and never by folder or time. None for any
 * other process, and on a system without /proc.
 */
async function threadsOf(env: NodeJS.ProcessEnv, pid: number): Promise<OpenThread[]> {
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

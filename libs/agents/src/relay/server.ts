import { execFile } from "node:child_process";
import { constants } from "node:fs";
import { open, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { oneLine } from "@bestir/core";
import { Home, listFolder, watchFolder } from "@bestir/machine";
import { messageOf, NAME_LENGTH_MAX, Refusal } from "@bestir/protocol";
import { BRIEFED_COMMANDS } from "../briefing.ts";
import { COMMAND_TIMEOUT_MS, RELAYED_VARIABLE, relayPaths, TEXT_SIZE_MAX_BYTES } from "./layout.ts";

/** What a session does in its own name, under its grant, and what only looks. Each returns at once. */
const RELAYED = [
  ...BRIEFED_COMMANDS,
  ...["ls", "show", "screen", "wakes", "why", "inbox", "stats", "status"],
  ...["log", "diff", "digest"],
  ...["help", "--help", "-h", "--version"],
];
const REQUEST = /^(\w{10})\.ready$/;
const COMMANDS_AT_ONCE_MAX = 8;
/** For a request that a watch has missed, or that had to wait for its turn. */
const POLL_MS = 1_000;
/** A client looks for its reply many times a second, and cannot remove it. */
const REPLY_KEPT_MS = 60_000;

interface Result {
  readonly code: number;
  readonly out: string;
  readonly err: string;
}

/**
 * Runs the `bestir` commands that are left in a launch's folder. A request names only arguments, a
 * folder and input: the program, its environment and the session that it speaks for are fixed here.
 */
export class RelayServer {
  readonly #running = new Set<string>();
  readonly #folders: ReturnType<typeof relayPaths>;
  #repliesKept = 0;

  /** It serves for as long as this process lives. */
  constructor(folder: string) {
    this.#folders = relayPaths(folder);
    // A request that cannot be answered is its client's to try again.
    const look = (): void => void this.#serveAll().catch(() => {});
    watchFolder(this.#folders.requests, look);
    setInterval(look, POLL_MS);
    look();
  }

  get isIdle(): boolean {
    return this.#running.size === 0 && this.#repliesKept === 0;
  }

  async #serveAll(): Promise<void> {
    const names = await listFolder(this.#folders.requests);
    const ids = names.flatMap((name) => REQUEST.exec(name)?.[1] ?? []);
    await Promise.all(ids.map((id) => this.#serve(id)));
  }

  async #serve(id: string): Promise<void> {
    if (this.#running.has(id) || this.#running.size >= COMMANDS_AT_ONCE_MAX) return;
    this.#running.add(id);
    const reply = join(this.#folders.replies, id);
    try {
      // Once it is moved, the sandbox cannot change it, and a look that began earlier finds nothing.
      await rename(join(this.#folders.requests, `${id}.ready`), `${reply}.request`);
      const result = await this.#run(`${reply}.request`).catch(
        (error: unknown): Result => ({ code: 1, out: "", err: `bestir: ${messageOf(error)}\n` }),
      );
      await writeFile(`${reply}.out`, result.out);
      await writeFile(`${reply}.err`, result.err);
      await writeFile(`${reply}.new`, String(result.code));
      await rename(`${reply}.new`, `${reply}.code`);
    } finally {
      this.#running.delete(id);
      this.#repliesKept++;
      setTimeout(() => void forget(reply).then(() => this.#repliesKept--), REPLY_KEPT_MS);
    }
  }

  async #run(path: string): Promise<Result> {
    const { cwd, args, input } = requestIn(await readPlainFile(path));
    const [command = "help"] = args;
    if (!RELAYED.includes(command)) {
      throw new Refusal(
        `"${oneLine(command, NAME_LENGTH_MAX)}" is not passed on from inside the sandbox. Ask to run it outside.`,
      );
    }
    const bestir = join(Home.of(process.env).bin, "bestir");
    const env = { ...process.env, [RELAYED_VARIABLE]: "1" };
    const options = { cwd, env, timeout: COMMAND_TIMEOUT_MS, maxBuffer: TEXT_SIZE_MAX_BYTES };
    return new Promise((resolve, reject) => {
      const child = execFile(bestir, args, options, (error, out, err) => {
        const code = error === null ? 0 : error.code;
        if (typeof code === "number") resolve({ code, out, err });
        else reject(error);
      });
      // A command that refuses its input may leave before it has all been written.
      child.stdin?.on("error", () => {}).end(input);
    });
  }
}

async function forget(reply: string): Promise<void> {
  const paths = ["request", "out", "err", "code"].map((part) => `${reply}.${part}`);
  await Promise.allSettled(paths.map((path) => rm(path, { force: true, recursive: true })));
}

/** A link or a pipe in a request's place is not followed or waited on. */
async function readPlainFile(path: string): Promise<Buffer> {
  const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const stats = await file.stat();
    if (stats.isFile() && stats.size <= TEXT_SIZE_MAX_BYTES) return await file.readFile();
    throw new Refusal("That is too much text. Put it in a file, and name the file in a short one.");
  } finally {
    await file.close();
  }
}

function requestIn(bytes: Buffer): { cwd: string; args: string[]; input: Buffer } {
  let start = 0;
  const field = (): string => {
    const end = bytes.indexOf(0, start);
    if (end === -1) throw new Refusal("The command did not arrive whole. Run it again.");
    const text = bytes.toString("utf8", start, end);
    start = end + 1;
    return text;
  };
  const cwd = field();
  const args: string[] = [];
  for (let left = Number(field()); left > 0; left--) args.push(field());
  return { cwd, args, input: bytes.subarray(start) };
}

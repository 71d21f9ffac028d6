import { spawn } from "node:child_process";
import { once } from "node:events";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { errorCode } from "@bestir/machine";

/** One of git's own answers about the user's settings, or null if it has none. */
export async function askGit(...args: string[]): Promise<string | null> {
  const { runGit } = await import("@bestir/git");
  const result = await runGit(args, { env: process.env, timeoutMs: 5_000 });
  return result.kind === "exited" && result.code === 0 ? result.stdout.replace(/\n$/, "") : null;
}

/** Writes text as it comes, no faster than it is read. At a terminal, that is through git's pager. */
export async function writePaged(texts: AsyncIterable<string>, isPaged: boolean): Promise<void> {
  const source = Readable.from(texts, { highWaterMark: 1 });
  // An agent has a terminal too, but nobody there to leave a pager.
  const isPerson = process.stdout.isTTY && !process.env.BESTIR_SESSION;
  const command = isPaged && isPerson ? await pagerCommand() : null;
  if (command === null) return pipeline(source, process.stdout, { end: false });

  const env = { LESS: "FRX", LV: "-c", ...process.env };
  const pager = spawn(command, { shell: true, env, stdio: ["pipe", "inherit", "inherit"] });
  const closed = once(pager, "close");
  // Ctrl-C is for the pager.
  process.on("SIGINT", () => {});
  try {
    await pipeline(source, pager.stdin);
  } catch (error) {
    // The reader has left before the end.
    if (!["EPIPE", "ERR_STREAM_PREMATURE_CLOSE"].includes(errorCode(error) ?? "")) throw error;
  } finally {
    await closed;
  }
}

async function pagerCommand(): Promise<string | null> {
  const command = await askGit("var", "GIT_PAGER");
  if (!command || command === "cat") return null;
  const { default: which } = await import("which");
  // git names its default whether that is installed or not.
  return /^[\w-]+$/.test(command) && (await which(command, { nothrow: true })) === null
    ? null
    : command;
}

// Looking back at one session: log and diff.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "@bestir/client";
import { visibleText } from "@bestir/core";
import { errorCode } from "@bestir/machine";
import { type DiffPage, type LogRow, Unavailable } from "@bestir/protocol";
import type { Command } from "commander";
import { command, ID } from "../flags.ts";
import { type OutputFlags, print, styled, tell } from "../output/print.ts";
import { withClient } from "../with-client.ts";

const FOLLOW_INTERVAL_MS = 500;
const NO_PAGER = ["--no-pager", "print it all, even at a terminal"] as const;

export function addHistoryCommands(program: Command): void {
  command(program, "log", "print a session's conversation, or a shell command's output")
    .argument("<id>", ID)
    .option("-f, --follow", "go on printing until it has ended; with --json, a row to a line")
    .option("--full", "whole tool calls, and their results")
    .option(...NO_PAGER)
    .action(log);
  command(program, "diff", "show what a session has changed, uncommitted or landed")
    .argument("<id>", ID)
    .option("--stat", "only a line for each file")
    .option(...NO_PAGER)
    .action(diff);
}

interface LogFlags extends OutputFlags {
  readonly follow?: boolean;
  readonly full?: boolean;
  readonly pager: boolean;
}

function log(target: string, flags: LogFlags): Promise<void> {
  return withClient(async (client) => {
    // A name may pass to another session between pages.
    const pages = logPages(client, (await client.show(target)).id, flags);
    const texts = !flags.json
      ? asText(pages)
      : flags.follow
        ? asJsonLines(pages)
        : asJsonArray(pages);
    await writePaged(texts, flags.pager && !flags.follow && !flags.json);
  });
}

async function* logPages(
  client: Client,
  id: string,
  { follow, full }: LogFlags,
): AsyncIterable<LogRow[]> {
  for (let cursor: string | undefined, wasEnded = false; ; ) {
    const page = await client.log(id, { cursor, full }).catch((error: unknown) => {
      // A reader who is following outlasts a restart.
      if (error instanceof Unavailable && follow && cursor !== undefined) return null;
      throw error;
    });
    if (page !== null) {
      yield page.rows;
      cursor = page.cursor;
      if (page.more) continue;
      // An agent's last words can reach its record just after it has come to rest.
      if (!follow || (page.ended && wasEnded)) return;
      wasEnded = page.ended;
    }
    await sleep(FOLLOW_INTERVAL_MS);
  }
}

async function* asJsonLines(pages: AsyncIterable<LogRow[]>): AsyncIterable<string> {
  for await (const rows of pages) yield rows.map((row) => `${JSON.stringify(row)}\n`).join("");
}

async function* asJsonArray(pages: AsyncIterable<LogRow[]>): AsyncIterable<string> {
  let before = "[";
  for await (const rows of pages) {
    if (rows.length === 0) continue;
    yield before + JSON.stringify(rows).slice(1, -1);
    before = ",";
  }
  yield before === "[" ? "[]\n" : "]\n";
}

const STYLES = {
  prompt: "cyan",
  wake: "blue",
  reply: "green",
  tool: "yellow",
  result: "dim",
  error: "red",
} as const;

async function* asText(pages: AsyncIterable<LogRow[]>): AsyncIterable<string> {
  let isFirst = true;
  for await (const rows of pages) {
    if (rows.length === 0) continue;
    // Each row's line is ended by the next, which may turn out to go on with it.
    const text = rows.map((row) => (row.continues ? "" : "\n") + rowText(row)).join("");
    yield isFirst ? text.slice(1) : text;
    isFirst = false;
  }
  if (isFirst) tell("Nothing has been said yet.");
  else yield "\n";
}

/** Only Bestir's own words begin a line, so that no text can pass for another row. Output stands as it is. */
function rowText({ kind, at, tool, text, continues }: LogRow): string {
  if (kind === "output") return text;
  const body = text.replaceAll("\n", `\n${" ".repeat(16)}`);
  if (continues) return body;
  const time = at === null ? " ".repeat(8) : new Date(at).toTimeString().slice(0, 8);
  return `${styled("dim", time)} ${styled(STYLES[kind], kind.padEnd(6))} ${tool ? `${tool}: ` : ""}${body}`;
}

function diff(
  target: string,
  flags: OutputFlags & { stat?: boolean; pager: boolean },
): Promise<void> {
  return withClient(async (client) => {
    const { id } = await client.show(target);
    const first = await client.diff(id, { stat: flags.stat });
    async function* texts(): AsyncIterable<string> {
      for (let page: DiffPage | null = first; page !== null; ) {
        yield page.text;
        const { cursor }: DiffPage = page;
        page = cursor === null ? null : await client.diff(id, { cursor });
      }
    }
    if (flags.json) {
      let text = "";
      for await (const piece of texts()) text += piece;
      return print(flags, { text, note: first.note }, () => "");
    }
    if (first.note !== null) tell(first.note);
    if (first.text === "") return tell("It has changed nothing.");
    // Piped, it is a patch for `git apply`. At a terminal, nothing in it may act as a control.
    await writePaged(
      process.stdout.isTTY ? coloured(texts(), flags.stat === true) : texts(),
      flags.pager,
    );
  });
}

/** The slots of git's `color.diff` settings, with its defaults. */
const COLOURS = { meta: "bold", frag: "cyan", old: "red", new: "green" } as const;

async function* coloured(texts: AsyncIterable<string>, isStat: boolean): AsyncIterable<string> {
  const isWanted =
    !process.env.NO_COLOR &&
    (await askGit("config", "--get-colorbool", "color.diff", "true")) === "true";
  const codes = await Promise.all(
    Object.entries(isWanted ? COLOURS : {}).map(
      async ([slot, colour]) =>
        [slot, await askGit("config", "--get-color", `color.diff.${slot}`, colour)] as const,
    ),
  );
  const paint = (slot: keyof typeof COLOURS | undefined, text: string): string => {
    const code = codes.find(([name]) => name === slot)?.[1];
    return code && text ? `${code}${text}\x1b[m` : text;
  };
  let isInHunk = false;
  const paintLine = (line: string): string => {
    if (isStat)
      return line.replace(
        /(?<=\| +\d+ )(\+*)(-*)$/,
        (_, added, removed) => paint("new", added) + paint("old", removed),
      );
    if (/^(@@|diff) /.test(line)) isInHunk = line.startsWith("@");
    return paint(
      isInHunk ? ({ "@": "frag", "-": "old", "+": "new" } as const)[line[0] ?? ""] : "meta",
      line,
    );
  };
  for await (const text of texts)
    yield visibleText(text.replaceAll("\r\n", "\n")).split("\n").map(paintLine).join("\n");
}

/** One of git's own answers about the user's settings, or null if it has none. */
async function askGit(...args: string[]): Promise<string | null> {
  const { runGit } = await import("@bestir/git");
  const result = await runGit(args, { env: process.env, timeoutMs: 5_000 });
  return result.kind === "exited" && result.code === 0 ? result.stdout.replace(/\n$/, "") : null;
}

/** Writes text as it comes, no faster than it is read. At a terminal, that is through git's pager. */
async function writePaged(texts: AsyncIterable<string>, isPaged: boolean): Promise<void> {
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

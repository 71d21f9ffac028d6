import { setTimeout as sleep } from "node:timers/promises";
import { HOSTED_CLIS } from "@bestir/catalog";
import type { Client, RunOptions } from "@bestir/client";
import { labelOf } from "@bestir/core";
import { PROMPT_SIZE_MAX_BYTES } from "@bestir/protocol";
import { UsageError } from "../exit.ts";
import { type TermFlags, termsIn, type WorktreeFlags, worktreeIn } from "../flags.ts";
import { type OutputFlags, print, tell } from "../output/print.ts";
import { promptAndArguments } from "../prompt-words.ts";
import { readText } from "../read-text.ts";
import { startIfNeeded, withClient } from "../with-client.ts";

const START_POLL_MS = 100;
const START_WAIT_MAX_MS = 20_000;
/** A session that has no process after this long is in line behind others. */
const QUEUED_WAIT_MAX_MS = 2_000;

interface RunFlags
  extends OutputFlags,
    TermFlags,
    WorktreeFlags,
    Omit<RunOptions, "prompt" | "args" | "grant" | "worktree"> {
  readonly file?: string;
  readonly attach?: boolean;
  readonly label?: string[];
  readonly allowHost?: string[];
  readonly maxDepth?: number;
  readonly maxChildren?: number;
  readonly maxSessions?: number;
}

export async function run(words: string[], flags: RunFlags): Promise<void> {
  const { argument, args } = promptAndArguments(words);
  if (flags.attach && !process.stdin.isTTY) {
    throw new UsageError("--attach needs a terminal. Leave it out, and attach later.");
  }
  const source = { what: "prompt", argument, file: flags.file, limitBytes: PROMPT_SIZE_MAX_BYTES };
  const prompt = (await readText(source)) ?? null;
  if (prompt === null && !flags.attach) {
    throw new UsageError(
      "Give a prompt: as an argument, with --file, or as - for standard input. Or add --attach to talk to the agent yourself.",
    );
  }

  const options = { env: process.env, start: startIfNeeded };
  const started = await withClient(async (client) => {
    const grant = {
      depth: flags.maxDepth,
      children: flags.maxChildren,
      sessions: flags.maxSessions,
      hosts: flags.allowHost,
    };
    // A repeat prints the same JSON as the first run did.
    const { repeated, ...session } = await client.run({
      ...flags,
      ...termsIn(flags),
      worktree: worktreeIn(flags),
      labels: flags.label,
      prompt,
      args,
      grant,
    });
    if (session.pruned) {
      print(
        flags,
        session,
        () =>
          `Nothing was started: session ${session.id} had this key, ended, and has been pruned.`,
      );
      return session;
    }
    if (session.held) tell("The fleet is halted, so it waits for `bestir halt off`.");
    const label = labelOf(session.name, session.id);
    // With no key, a repeat is only this command's own retry.
    if (repeated && flags.key !== undefined) {
      const sentence = `Nothing was started: ${label} has this key. See \`bestir show ${session.id}\`.`;
      print(flags, session, () => sentence);
      return session;
    }
    const hint =
      (await client.caller()) !== null && flags.parent === undefined
        ? "You will be woken with its result, so end your turn when you have nothing else to do."
        : flags.agent === "pull"
          ? `Its agent gets the work with \`BESTIR_SESSION=${session.id} bestir next\`.`
          : `Follow it with \`bestir attach ${session.id}\` or \`bestir wait ${session.id}\`.`;
    const branch = session.branch === undefined ? "" : ` on branch ${session.branch}`;
    const sentence = `Started ${label}${branch}.`;
    print(flags, session, () => (flags.attach ? sentence : `${sentence} ${hint}`));
    // A session hears of a dialog by a wake, and a person who attaches sees it.
    if (!flags.attach && !session.held && (await client.caller()) === null) {
      const trouble = await troubleAtStart(client, session.id).catch(() => null);
      if (trouble !== null) tell(trouble);
    }
    return session;
  }, options);
  if (flags.attach) await (await import("./attach.ts")).attach(started.id);
}

/** Stays until the agent has its prompt. Gives what stops it, such as a folder that it does not trust. */
async function troubleAtStart(client: Client, id: string): Promise<string | null> {
  const began = performance.now();
  for (;;) {
    const { agent, status, summary, items, worktree, after } = await client.show(id);
    const asksAtStart = HOSTED_CLIS.some((cli) => cli.kind === agent && cli.asksAtStart);
    if (!asksAtStart || after.length > 0 || items[0]?.delivery !== "queued") return null;
    if (status === "blocked") return `It has not begun. ${summary}`;
    if (status === "failed") return `It has failed. See \`bestir show ${id}\`.`;
    const isInLine = status === "queued" && worktree === null;
    if (performance.now() - began > (isInLine ? QUEUED_WAIT_MAX_MS : START_WAIT_MAX_MS))
      return null;
    await sleep(START_POLL_MS);
  }
}

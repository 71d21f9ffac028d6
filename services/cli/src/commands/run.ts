// Starting a session: run.
import { setTimeout as sleep } from "node:timers/promises";
import { HOSTED_CLIS, HOSTED_KINDS } from "@bestir/catalog";
import type { Client, RunOptions } from "@bestir/client";
import { labelOf } from "@bestir/core";
import { Subscription } from "@bestir/protocol";
import { type Command, Option } from "commander";
import { UsageError } from "../exit.ts";
import {
  command,
  count,
  keyOption,
  repeatable,
  several,
  type TermFlags,
  termsIn,
  type WorktreeFlags,
  withPlaceFlags,
  withTermFlags,
  withWorkFlags,
  worktreeIn,
} from "../flags.ts";
import { HALTED, type OutputFlags, print, tell } from "../output/print.ts";
import { promptAndArguments, readText } from "../read-text.ts";
import { startIfNeeded, withClient } from "../with-client.ts";
import { attach, requireTerminalToAttach } from "./screens.ts";
import { quoted } from "./show.ts";

const START_POLL_MS = 100;
const START_WAIT_MAX_MS = 20_000;
/** A session that has no process after this long is in line behind others. */
const QUEUED_WAIT_MAX_MS = 2_000;

export function addRunCommand(program: Command): void {
  const declared = command(
    program,
    "run",
    "give an agent one task; inside a session, start a child",
  );
  withTermFlags(declared)
    .usage("[options] PROMPT [-- AGENT_ARGS...]")
    .argument("[words...]", "the task, or - to read it from standard input")
    .option(
      "--agent <agent>",
      `${HOSTED_KINDS}, exec (PROMPT is a shell command), scripted, pull, or a profile (default: claude, or the agent setting)`,
    )
    .option("--name <name>", "a name to call it by")
    .option("--cwd <folder>", "where it works (default: here)");
  withPlaceFlags(declared).option(
    "--after <id>",
    "start once this session is done, with its work and its report; repeat it for each",
    repeatable,
  );
  withWorkFlags(declared)
    .option("--host <host>", "the host that runs it (default: this one)")
    .addOption(
      new Option("--label <labels>", "run it on the host with these labels that has most room")
        .argParser(several)
        .conflicts("host"),
    )
    .option("--allow-host <hosts>", "other hosts that it may dispatch to, or all", several)
    .option("--parent <id>", "the session to wake with its result")
    .addOption(
      new Option("--subscribe <level>", "whether `report pending` wakes the parent too")
        .choices(Subscription.options)
        .default("results"),
    )
    .option("--supersedes <id>", "take the place of this session, whose work ends as superseded")
    .addOption(keyOption())
    .option(
      "--max-depth <levels>",
      "how many levels it may start below itself; 0 forbids dispatch",
      count,
    )
    .option("--max-children <count>", "how many unfinished children a session may have", count)
    .option("--max-sessions <count>", "how many sessions may ever lie below it", count)
    .option(
      "--conversation <id>",
      "carry on this conversation of the agent's, begun outside Bestir",
    )
    .option("--file <path>", "read the task from a file")
    .option("--attach", "join its terminal; the task is then optional")
    .allowUnknownOption()
    .action(run);
}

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

async function run(words: string[], flags: RunFlags): Promise<void> {
  const { argument, args } = promptAndArguments(words);
  if (flags.attach) requireTerminalToAttach();
  const prompt = (await readText("prompt", argument, flags.file)) ?? null;
  if (prompt === null && !flags.attach) {
    throw new UsageError(
      "Give a prompt: as an argument, with --file, or as - for standard input. Or add --attach to talk to the agent yourself.",
    );
  }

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
    if (session.held && !session.pruned) tell(HALTED);
    const label = labelOf(session.name, session.id);
    // With no key, a repeat is only this command's own retry.
    if (session.pruned || (repeated && flags.key !== undefined)) {
      const why = session.pruned
        ? `session ${session.id} had this key, ended, and has been pruned.`
        : `${label} has this key. See \`bestir show ${session.id}\`.`;
      print(flags, session, () => `Nothing was started: ${why}`);
      return session;
    }
    const isPerson = (await client.caller()) === null;
    const hint =
      !isPerson && flags.parent === undefined
        ? "You will be woken with its result, so end your turn when you have nothing else to do."
        : flags.agent === "pull"
          ? `Its agent gets the work with \`BESTIR_SESSION=${session.id} bestir next\`.`
          : `Follow it with \`bestir attach ${session.id}\` or \`bestir wait ${session.id}\`.`;
    const branch = session.branch === undefined ? "" : ` on branch ${session.branch}`;
    const sentence = `Started ${label}${branch}.`;
    print(flags, session, () => (flags.attach ? sentence : `${sentence} ${hint}`));
    if (isPerson && flags.parent === undefined && flags.agent !== "pull")
      warnOutsideAgent(session.id);
    // A dialog is no news for a session, and a person who attaches sees it.
    if (!flags.attach && !session.held && isPerson) {
      const trouble = await troubleAtStart(client, session.id).catch(() => null);
      if (trouble !== null) tell(trouble);
    }
    return session;
  }, startIfNeeded);
  if (flags.attach) await attach(started.id);
}

/** An agent that Bestir did not start would end its turn, and wait for ever. */
export function warnOutsideAgent(id: string): void {
  const names = Object.keys(process.env);
  const agent = HOSTED_CLIS.find(({ nestingMarkers }) =>
    names.some((name) => nestingMarkers.test(name)),
  );
  if (agent === undefined) return;
  const carryOn = `, or have the user quit and carry on with \`bestir run --agent ${agent.kind} --conversation ID --attach\``;
  tell(
    `Nobody will be woken with the result, since Bestir did not start this ${agent.kind}: block on \`bestir wait ${id}\`${agent.resume ? carryOn : ""}.`,
  );
}

/** Stays until the agent has its prompt. Gives what stops it, such as a folder that it does not trust. */
async function troubleAtStart(client: Client, id: string): Promise<string | null> {
  const began = performance.now();
  for (;;) {
    const { agent, status, summary, items, worktree, after, outcome } = await client.show(id);
    const asksAtStart = HOSTED_CLIS.some((cli) => cli.kind === agent && cli.asksAtStart);
    if (!asksAtStart || after.length > 0 || items[0]?.delivery !== "queued") return null;
    if (status === "blocked") return `It has not begun. ${summary}`;
    if (status === "failed") return `It has failed.\n${quoted(outcome?.text ?? "")}`;
    const isInLine = status === "queued" && worktree === null;
    if (performance.now() - began > (isInLine ? QUEUED_WAIT_MAX_MS : START_WAIT_MAX_MS))
      return null;
    await sleep(START_POLL_MS);
  }
}

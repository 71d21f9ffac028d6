#!/usr/bin/env node
// The `bestir` command: it parses, calls the client, and prints. Start at `program.ts`, which lists
// the files of `commands/`. This file turns whatever goes wrong into one line and an exit code.
import { findRelay, runByRelay } from "@bestir/agents/relay";
import { quoteWord } from "@bestir/core";
import { Home, isWorkingFolderGone, WORKING_FOLDER_GONE } from "@bestir/machine";
import { isOutOfSpace, messageOf, Unavailable } from "@bestir/protocol";
import { type Command, CommanderError } from "commander";
import { backlogNamedIn } from "./commands/plan.ts";
import { EXIT, UsageError } from "./exit.ts";
import { complain } from "./output/print.ts";
import { createProgram } from "./program.ts";

async function obey(program: Command): Promise<void> {
  // A reader such as `head` may leave before the output is complete.
  process.stdout.on("error", () => process.exit());

  try {
    const [relay, args] = [findRelay(process.env), process.argv.slice(2)];
    if (relay === null) await program.parseAsync();
    else process.exitCode = await runByRelay(relay, args, backlogNamedIn(program, args));
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? EXIT.success : EXIT.usage;
    } else if (isOutOfSpace(error)) {
      complain(
        `The disk is full, so this was not stored (${messageOf(error)}). Free some space, run \`bestir up --detach\`, and try again.`,
      );
      process.exitCode = EXIT.refused;
    } else if (error instanceof Unavailable) {
      complain(await describeOutage(error));
      process.exitCode = EXIT.refused;
    } else {
      complain(isWorkingFolderGone(error) ? WORKING_FOLDER_GONE : messageOf(error));
      process.exitCode = error instanceof UsageError ? EXIT.usage : EXIT.refused;
    }
  }
}

void obey(createProgram());

async function describeOutage({ message, cause, key, remedy }: Unavailable): Promise<string> {
  if (key === undefined) {
    return `Bestir is not answering: ${message}. ${remedy ?? (await usualRemedy())}`;
  }
  const look = remedy ?? "See `bestir status`.";
  return `Bestir is not answering: ${messageOf(cause)}. ${look} The work may have started, so repeat the command only with --key ${quoteWord(key)}`;
}

/** `up` would only answer "already running" if every process is there. */
async function usualRemedy(): Promise<string> {
  const { missingServices } = await import("@bestir/client");
  const missing = await missingServices(Home.of(process.env), process.env).catch(() => null);
  return missing?.length === 0
    ? "Its processes are running: try again, or see what `bestir doctor` finds."
    : "Start it with `bestir up --detach`.";
}

#!/usr/bin/env node
import { isOutOfSpace, messageOf, Unavailable } from "@bestir/protocol";
import { type Command, CommanderError } from "commander";
import { EXIT, UsageError } from "./exit.ts";
import { complain } from "./output/print.ts";
import { createProgram } from "./program.ts";

/** Does what the command line says. Whatever goes wrong becomes one line and an exit code. */
async function obey(program: Command): Promise<void> {
  // A reader such as `head` may leave before the output is complete.
  process.stdout.on("error", () => process.exit());

  try {
    await program.parseAsync();
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? EXIT.success : EXIT.usage;
    } else if (isOutOfSpace(error)) {
      complain(
        `The disk is full, so this was not stored (${messageOf(error)}). Free some space, run \`bestir up --detach\`, and try again.`,
      );
      process.exitCode = EXIT.refused;
    } else if (error instanceof Unavailable) {
      const remedy = error.remedy ?? "Start it with `bestir up --detach`.";
      complain(`Bestir is not answering: ${error.message}. ${remedy}`);
      process.exitCode = EXIT.refused;
    } else {
      complain(messageOf(error));
      process.exitCode = error instanceof UsageError ? EXIT.usage : EXIT.refused;
    }
  }
}

void obey(createProgram());

import type { Command } from "commander";
import { JSON_FLAG, keyOption } from "./flags.ts";

const commands = () => import("./commands/inbox.ts");

/** `bestir ask`, `inbox` and `answer`. `duration` reads the value of a flag. */
export function addInboxCommands(program: Command, duration: (text: string) => number): void {
  program.commandsGroup("Decisions:");
  program
    .command("ask")
    .description("inside a session: put a question to a person; the answer will wake it")
    .argument("[question...]", "the question, or - to read it from standard input")
    .option(
      "--choice <text>",
      "an answer to choose from; repeat it for each",
      (choice: string, earlier: string[] = []) => [...earlier, choice],
    )
    .option("--timeout <duration>", "wake it unanswered after this long (default: 7d)", duration)
    .addOption(keyOption())
    .option(...JSON_FLAG)
    .allowUnknownOption()
    .action(async (words, flags) => (await commands()).ask(words, flags));
  program
    .command("inbox")
    .description("list what needs a person: questions, dialogs, dead wakes and failures")
    .option(...JSON_FLAG)
    .action(async (flags) => (await commands()).inbox(flags))
    .command("dismiss")
    .description("take a failure, a block or a dead wake out of the inbox")
    .argument("<id>", "an entry's id, or a session for all of its entries")
    .option(...JSON_FLAG)
    .action(async (id, _, self) => (await commands()).dismiss(id, self.optsWithGlobals()));
  program
    .command("answer")
    .description("answer a question, which wakes the session that asked")
    .argument("<id>", "the question's id, a unique prefix of it, or the session that asks")
    .argument("[text...]", "the answer, a choice's number, or - to read it from standard input")
    .option(...JSON_FLAG)
    .allowUnknownOption()
    .action(async (id, words, flags) => (await commands()).answer(id, words, flags));
}

// Giving work or words to an agent that exists: adopt, send and tell.
import { labelOf, listOf, plainText } from "@bestir/core";
import { IfBusy } from "@bestir/protocol";
import { type Command, Option } from "commander";
import { UsageError } from "../exit.ts";
import {
  command,
  FROM_FILE,
  ID,
  keyOption,
  type TermFlags,
  termsIn,
  withCheckFlag,
  withTermFlags,
} from "../flags.ts";
import { HALTED, type OutputFlags, print, tell } from "../output/print.ts";
import { readText, type TextKind, textIn } from "../read-text.ts";
import { withClient } from "../with-client.ts";

export function addSteeringCommands(program: Command): void {
  withTermFlags(command(program, "adopt", "make a session of an agent that was started by hand"))
    .argument("<terminal>", "the plain terminal that it runs in, as `term ls` lists it")
    .argument("[task...]", "its first item, or - to read it from standard input")
    .option("--name <name>", "a name to call it by")
    .option("--parent <id>", "the session to wake with its result")
    .option("--file <path>", "read the task from a file")
    .addOption(keyOption())
    .allowUnknownOption()
    .action(adopt);
  withCheckFlag(
    command(program, "send", "give a session a follow-up, which goes in when it is free"),
  )
    .argument("<id>", ID)
    .argument("[text...]", "the follow-up, or - to read it from standard input")
    .addOption(
      new Option("--if-busy <policy>", "wait for its turn to end, cut that short, or refuse")
        .choices(IfBusy.options)
        .default("queue"),
    )
    .option("--keep-checks", "hold finished work to the checks that it had")
    .allowUnknownOption()
    .option("--file <path>", FROM_FILE)
    .addOption(keyOption())
    .action(send);
  command(program, "tell", "tell a session something at its next step; its task stands")
    .argument("<id>", ID)
    .argument("[text...]", "the words, or - to read them from standard input")
    .allowUnknownOption()
    .option("--file <path>", FROM_FILE)
    .addOption(keyOption())
    .action(tellSession);
}

async function textFrom(what: TextKind, words: string[], file?: string): Promise<string> {
  const text = await readText(what, textIn(words), file);
  if (text !== undefined) return text;
  throw new UsageError("Give the text: as an argument, with --file, or as - for standard input.");
}

async function tellSession(
  id: string,
  words: string[],
  flags: OutputFlags & { file?: string; key?: string },
): Promise<void> {
  const text = await textFrom("message", words, flags.file);
  const told = await withClient((client) => client.tell(id, text, { key: flags.key }));
  if (told.held) tell(HALTED);
  print(
    flags,
    told,
    () =>
      `${labelOf(told.name, told.id)} will hear it at its next step. \`bestir why ${told.wake}\` says whether it has.`,
  );
}

async function send(
  id: string,
  words: string[],
  flags: OutputFlags & {
    file?: string;
    ifBusy: IfBusy;
    check?: string[];
    keepChecks?: boolean;
    key?: string;
  },
): Promise<void> {
  const text = await textFrom("prompt", words, flags.file);
  const { repeated, ...sent } = await withClient((client) =>
    client.send(id, text, flags.ifBusy, {
      checks: flags.check,
      keepChecks: flags.keepChecks,
      key: flags.key,
    }),
  );
  if (sent.held) tell(HALTED);
  const label = labelOf(sent.name, sent.id);
  const { freshBase, droppedChecks } = sent;
  const sentences = [
    `Sent item ${sent.item} to ${label}.`,
    freshBase && `Its work had landed, so it goes on in a fresh worktree from ${freshBase}.`,
    droppedChecks &&
      `Its work had finished, so this item lacks the checks ${listOf(droppedChecks.map((check) => JSON.stringify(check)))}. --keep-checks keeps them.`,
  ];
  // With no key, a repeat is only this command's own retry.
  print(flags, sent, () =>
    repeated && flags.key !== undefined
      ? `Nothing was sent: item ${sent.item} of ${label} has this key.`
      : plainText(sentences.filter(Boolean).join(" ")),
  );
}

interface AdoptFlags extends OutputFlags, TermFlags {
  readonly name?: string;
  readonly parent?: string;
  readonly key?: string;
  readonly file?: string;
}

async function adopt(terminal: string, words: string[], flags: AdoptFlags): Promise<void> {
  const { name, parent, key, file } = flags;
  const prompt = await readText("prompt", textIn(words), file);
  const options = { ...termsIn(flags), name, parent, key, prompt };
  print(flags, await withClient((client) => client.adopt(terminal, options)), ({ id, name }) => {
    return `Adopted ${labelOf(name, id)}. Once its turn has ended and nobody is attached, its conversation moves to a terminal of its own: \`bestir attach ${id}\`.`;
  });
}

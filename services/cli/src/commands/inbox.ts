// What needs a person: ask, inbox and answer.
import { excerpt, labelOf, oneLine } from "@bestir/core";
import { CHOICE_LENGTH_MAX, type InboxEntry } from "@bestir/protocol";
import type { Command } from "commander";
import { UsageError } from "../exit.ts";
import { command, duration, keyOption, ONE_VALUE, repeatable } from "../flags.ts";
import { age, type OutputFlags, print, styled } from "../output/print.ts";
import { readText, type TextKind, textIn } from "../read-text.ts";
import { withClient } from "../with-client.ts";
import { unmergedLine } from "./overview.ts";
import { quoted } from "./show.ts";

/** Where an entry's text is cut. A question or a dialog is always shown whole. */
const TEXT_LENGTH_MAX = 400;

export function addInboxCommands(program: Command): void {
  program
    .command("ask")
    .description("ask a person a question; the answer will wake this session")
    .argument("[question...]", "the question, or - to read it from standard input")
    .option("--choice <text>", "an answer to choose from; repeat it for each", repeatable)
    .option("--timeout <duration>", "wake it unanswered after this long (default: 7d)", duration)
    .addOption(keyOption())
    .option("--json", ONE_VALUE)
    .allowUnknownOption()
    .action(ask);
  const group = command(
    program,
    "inbox",
    "list what needs you: questions, approvals and failures",
  ).action(inbox);
  command(group, "dismiss", "take a failure, a block or a dead wake out of the inbox")
    .argument("<id>", "an entry's id, or a session for all of its entries")
    .action(dismiss);
  program
    .command("answer")
    .description("answer a question, a review or a request for permission")
    .argument("<id>", "the entry's id, a unique prefix of it, or the session that asks")
    .argument(
      "[text...]",
      "the answer, a choice or its number, or - to read it from standard input",
    )
    .option(
      "--reason <text>",
      "with deny: what the agent is told, so that it can go on another way",
    )
    .option("--json", ONE_VALUE)
    .allowUnknownOption()
    .action(answer);
}

async function required(what: TextKind, words: string[]): Promise<string> {
  const text = await readText(what, textIn(words));
  if (text !== undefined) return text;
  throw new UsageError(`Give the ${what}: as an argument, or as - for standard input.`);
}

async function ask(
  words: string[],
  flags: OutputFlags & { choice?: string[]; timeout?: number; key?: string },
): Promise<void> {
  const text = await required("question", words);
  const options = { choices: flags.choice, timeoutMs: flags.timeout, key: flags.key };
  print(flags, await withClient((client) => client.ask(text, options)), ({ id, answer }) =>
    answer === null
      ? `Asked, as question ${id}. End your turn: the answer will wake you.`
      : `You have asked this before, and nothing will wake you for it again. The answer was:\n${quoted(answer)}\nIf this is a new matter, ask in words that say so.`,
  );
}

async function answer(
  id: string,
  words: string[],
  flags: OutputFlags & { reason?: string },
): Promise<void> {
  const text = await required("answer", words);
  const answered = await withClient((client) => client.answer(id, text, { reason: flags.reason }));
  print(
    flags,
    answered,
    ({ session, answer }) =>
      `Answered ${labelOf(session.name, session.id)}: ${oneLine(answer ?? "", CHOICE_LENGTH_MAX)}`,
  );
}

async function inbox(flags: OutputFlags): Promise<void> {
  await withClient(async (client) => {
    const entries = await client.inbox();
    const sessions = flags.json ? [] : await client.list({ since: Date.now() });
    const unmerged = await client.unmerged({ among: sessions });
    const parts = [
      ...entries.map(describe),
      ...unmergedLine(sessions.filter(({ id }) => unmerged.includes(id))),
    ];
    print(flags, entries, () => parts.join("\n\n") || "Nothing needs you.");
  });
}

async function dismiss(id: string, flags: OutputFlags): Promise<void> {
  print(flags, await withClient((client) => client.dismiss(id)), ({ dismissed }) =>
    dismissed.length === 0 ? "It has nothing in the inbox." : `Dismissed ${dismissed.join(", ")}.`,
  );
}

function describe({ id, kind, session, terminal, text, choices, at, remedy }: InboxEntry): string {
  const who = session === null ? `terminal ${terminal}` : labelOf(session.name, session.id);
  const when = at === 0 ? "" : `, ${age(at)} ago`;
  return [
    `${styled(kind === "failure" ? "red" : "yellow", kind)} ${id}: ${who}${when}`,
    quoted(kind === "question" || kind === "dialog" ? text : excerpt(text, TEXT_LENGTH_MAX)),
    ...choices.map((choice, index) => `  ${index + 1}. ${oneLine(choice, CHOICE_LENGTH_MAX)}`),
    styled("dim", remedy),
  ].join("\n");
}

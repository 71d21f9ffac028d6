// The commands that change what a session or the fleet does: send, adopt, abort and halt.
import { labelOf, plainText } from "@bestir/core";
import {
  type HaltMode,
  type IfBusy,
  PROMPT_SIZE_MAX_BYTES,
  type SessionDetail,
} from "@bestir/protocol";
import { UsageError } from "../exit.ts";
import { type TermFlags, termsIn } from "../flags.ts";
import { type OutputFlags, print, tell } from "../output/print.ts";
import { readText, textIn } from "../read-text.ts";
import { withClient } from "../with-client.ts";

export async function send(
  id: string,
  words: string[],
  flags: OutputFlags & { file?: string; ifBusy: IfBusy; check?: string[]; key?: string },
): Promise<void> {
  const argument = textIn(words);
  const limitBytes = PROMPT_SIZE_MAX_BYTES;
  const text = await readText({ what: "prompt", argument, file: flags.file, limitBytes });
  if (text === undefined) {
    throw new UsageError("Give the text: as an argument, with --file, or as - for standard input.");
  }
  const { repeated, ...sent } = await withClient((client) =>
    client.send(id, text, flags.ifBusy, { checks: flags.check, key: flags.key }),
  );
  if (sent.held) tell("The fleet is halted, so it waits for `bestir halt off`.");
  const label = labelOf(sent.name, sent.id);
  // With no key, a repeat is only this command's own retry.
  print(flags, sent, () =>
    repeated && flags.key !== undefined
      ? `Nothing was sent: item ${sent.item} of ${label} has this key.`
      : `Sent item ${sent.item} to ${label}.${sent.freshBase === undefined ? "" : ` Its work had landed, so it goes on in a fresh worktree from ${plainText(sent.freshBase)}.`}`,
  );
}

interface AdoptFlags extends OutputFlags, TermFlags {
  readonly name?: string;
  readonly parent?: string;
  readonly key?: string;
  readonly file?: string;
}

export async function adopt(terminal: string, words: string[], flags: AdoptFlags): Promise<void> {
  const { name, parent, key, file } = flags;
  const source = {
    what: "prompt",
    argument: textIn(words),
    file,
    limitBytes: PROMPT_SIZE_MAX_BYTES,
  };
  const options = { ...termsIn(flags), name, parent, key, prompt: await readText(source) };
  print(flags, await withClient((client) => client.adopt(terminal, options)), ({ id, name }) => {
    return `Adopted ${labelOf(name, id)}. Once its turn has ended and nobody is attached, its conversation moves to a terminal of its own: \`bestir attach ${id}\`.`;
  });
}

export async function abort(
  id: string,
  flags: OutputFlags & { cascade?: boolean; force?: boolean },
): Promise<void> {
  const sessions = await withClient((client) => client.abort(id, flags));
  print(flags, { sessions }, () =>
    sessions.length === 0 ? "It had ended already." : sessions.map(describeAbort).join("\n"),
  );
}

function describeAbort({ name, id, status, hasProcesses, host }: SessionDetail): string {
  const label = labelOf(name, id);
  const work = status === "aborted" ? `Aborted ${label}.` : `${label} stays ${status}.`;
  if (hasProcesses) return `${work} Its process will end when ${host}'s runner is back.`;
  return status === "aborted" ? work : `${work} Its process has been ended.`;
}

const MEANING: Record<HaltMode, string> = {
  off: "The fleet is not halted.",
  pause: "The fleet is paused: new sessions wait, and follow-ups and wakes still flow.",
  stop: "The fleet is stopped: nothing goes in until `bestir halt off`.",
};

export async function halt(mode: HaltMode | undefined, flags: OutputFlags): Promise<void> {
  print(flags, await withClient((client) => client.halt(mode)), (now) => {
    const aborted = now.aborted.length === 0 ? "" : ` Sessions aborted: ${now.aborted.length}.`;
    return MEANING[now.mode] + aborted;
  });
}

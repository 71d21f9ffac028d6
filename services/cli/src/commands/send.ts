import { labelOf } from "@bestir/core";
import { type IfBusy, PROMPT_SIZE_MAX_BYTES } from "@bestir/protocol";
import { UsageError } from "../exit.ts";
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
      : `Sent item ${sent.item} to ${label}.`,
  );
}

import { labelOf } from "@bestir/core";
import { PROMPT_SIZE_MAX_BYTES } from "@bestir/protocol";
import { UsageError } from "../exit.ts";
import { type OutputFlags, print } from "../output/print.ts";
import { readText } from "../read-text.ts";
import { withClient } from "../with-client.ts";

export async function send(
  id: string,
  argument: string | undefined,
  flags: OutputFlags & { file?: string },
): Promise<void> {
  const limitBytes = PROMPT_SIZE_MAX_BYTES;
  const text = await readText({ what: "prompt", argument, file: flags.file, limitBytes });
  if (text === undefined) {
    throw new UsageError("Give the text: as an argument, with --file, or as - for standard input.");
  }
  const sent = await withClient((client) => client.send(id, text));
  print(flags, sent, () => `Sent item ${sent.item} to ${labelOf(sent.name, sent.id)}.`);
}

import { labelOf } from "@bestir/core";
import { PROMPT_SIZE_MAX_BYTES } from "@bestir/protocol";
import { type TermFlags, termsIn } from "../flags.ts";
import { type OutputFlags, print } from "../output/print.ts";
import { readText, textIn } from "../read-text.ts";
import { withClient } from "../with-client.ts";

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

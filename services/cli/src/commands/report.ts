import { REPORT_SIZE_MAX_BYTES, type ReportKind } from "@bestir/protocol";
import { type OutputFlags, print } from "../output/print.ts";
import { readText, textIn } from "../read-text.ts";
import { withClient } from "../with-client.ts";

export async function report(
  word: ReportKind | "complete",
  words: string[],
  flags: OutputFlags & { file?: string; detach?: boolean },
): Promise<void> {
  const kind = word === "complete" ? "done" : word;
  const argument = textIn(words);
  const limitBytes = REPORT_SIZE_MAX_BYTES;
  const text = await readText({ what: "report", argument, file: flags.file, limitBytes });
  const result = await withClient((client) => client.report(kind, text ?? "", flags));
  print(flags, result, ({ spooled, checking }) => {
    if (spooled) {
      return `Reported ${kind}. It is saved on this host and will be passed on when the bus is back; do not repeat it.`;
    }
    return checking
      ? "Reported done, which stands once its checks pass. End your turn: if one fails, you will be woken with its output."
      : `Reported ${kind}.`;
  });
}

import { REPORT_SIZE_MAX_BYTES, type ReportKind } from "@bestir/protocol";
import { type OutputFlags, print } from "../output/print.ts";
import { readText } from "../read-text.ts";
import { withClient } from "../with-client.ts";

export async function report(
  kind: ReportKind,
  words: string[],
  flags: OutputFlags & { file?: string },
): Promise<void> {
  const argument = words.length === 0 ? undefined : words.join(" ");
  const limitBytes = REPORT_SIZE_MAX_BYTES;
  const text = await readText({ what: "report", argument, file: flags.file, limitBytes });
  const result = await withClient((client) => client.report(kind, text ?? ""));
  print(flags, result, ({ spooled }) =>
    spooled
      ? `Reported ${kind}. It is saved on this host and will be passed on when the bus is back; do not repeat it.`
      : `Reported ${kind}.`,
  );
}

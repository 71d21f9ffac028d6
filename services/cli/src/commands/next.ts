import { plainText } from "@bestir/core";
import type { Handout } from "@bestir/protocol";
import { EXIT } from "../exit.ts";
import { type OutputFlags, print } from "../output/print.ts";
import { withClient } from "../with-client.ts";

interface NextFlags extends OutputFlags {
  readonly ack?: number;
  readonly wait?: boolean;
  readonly timeout?: number;
}

export async function next(id: string | undefined, flags: NextFlags): Promise<void> {
  const waitMs = flags.timeout ?? (flags.wait ? Infinity : 0);
  const handout = await withClient(async (client) => {
    if (flags.ack !== undefined) await client.acknowledge(id ?? null, flags.ack);
    return client.next(id ?? null, waitMs);
  });
  print(flags, handout, describe);
  if (waitMs > 0 && handout.delivery === null) {
    process.exitCode = handout.ended ? EXIT.refused : EXIT.timeout;
  }
}

function describe({ session, delivery, text, ended }: Handout): string {
  if (delivery === null) return ended ? "The session has ended." : "Nothing new.";
  return `${plainText(text ?? "")}\n\nWhen you have it, acknowledge it: bestir next ${session} --ack ${delivery}`;
}

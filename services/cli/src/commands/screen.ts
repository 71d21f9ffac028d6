import { type OutputFlags, print } from "../output/print.ts";
import { withClient } from "../with-client.ts";

export async function screen(id: string, flags: OutputFlags): Promise<void> {
  print(flags, await withClient((client) => client.screen(id)), ({ text }) => text);
}

import type { HaltMode } from "@bestir/protocol";
import { type OutputFlags, print } from "../output/print.ts";
import { withClient } from "../with-client.ts";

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

import { serveMcp } from "@bestir/mcp";
import { untilInterrupted } from "../exit.ts";
import { complain } from "../output/print.ts";

export function mcp({ session }: { session?: string }): Promise<void> {
  return serveMcp(session, untilInterrupted(), complain);
}

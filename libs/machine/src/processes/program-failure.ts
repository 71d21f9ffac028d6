// Apart from `run-program.ts`, so that the spawner need not load the protocol.
import { LABEL_LENGTH_MAX } from "@bestir/protocol";
import type { ProgramResult } from "./run-program.ts";

/** One line on why a run failed, fit to be stored. */
export function failureOf(result: ProgramResult): string {
  const text =
    result.kind === "exited" ? result.stderr.trim() || `exit code ${result.code}` : result.message;
  const [line = ""] = text.split("\n", 1);
  return line
    .replace(/:\/\/[^/\s]*@/g, "://")
    .replace(/\p{Cc}/gu, " ")
    .slice(0, LABEL_LENGTH_MAX);
}

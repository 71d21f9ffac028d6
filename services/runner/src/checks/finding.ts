import { excerpt } from "@bestir/core";
import { type Environment, failureOf, type ProgramResult } from "@bestir/machine";
import { CHECK_OUTPUT_LENGTH_MAX, type Finding } from "@bestir/protocol";

/** Where a check runs, and for how long at most. */
export interface CheckSetting {
  readonly cwd: string;
  readonly env: Environment;
  readonly timeoutMs: number;
  readonly signal?: AbortSignal;
}

export function found(result: Finding["result"], summary: string, output: string = ""): Finding {
  return { result, summary, output: excerpt(output, CHECK_OUTPUT_LENGTH_MAX) };
}

/** It was read, and the world has yet to settle it. */
export function pending(summary: string, output: string = ""): Finding {
  return { ...found("unknown", summary, output), pending: true };
}

export function unreadable(program: string, result: ProgramResult): Finding {
  return found("unknown", `${program} gave no answer`, failureOf(result));
}

/** What a program printed, if it succeeded. */
export function outputOf(result: ProgramResult): string | null {
  return result.kind === "exited" && result.code === 0 ? result.stdout.trimEnd() : null;
}

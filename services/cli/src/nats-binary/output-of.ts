import { stripVTControlCharacters } from "node:util";
import { type ProgramOptions, runProgram } from "@bestir/machine";

/** A complaint has to fit in a one-line refusal beside its remedy. */
const COMPLAINT_MAX_CHARACTERS = 240;

/** Resolves with what a program printed, or rejects with one line saying why it failed. */
export async function outputOf(
  program: string,
  args: string[],
  options: ProgramOptions,
): Promise<string> {
  const result = await runProgram(program, args, options);
  switch (result.kind) {
    case "exited":
      if (result.code === 0) return result.stdout;
      throw new Error(complaintIn(result.stderr) || `exit status ${result.code}`);
    case "not-installed":
      // The file may be there, and its interpreter or loader missing.
      throw new Error("it could not be started: ENOENT");
    case "timed-out":
      throw new Error(`it did not finish within ${options.timeoutMs / 1000} s`);
    case "failed":
      throw new Error(result.message);
  }
}

function complaintIn(stderr: string): string {
  const lines = stripVTControlCharacters(stderr)
    .trim()
    .split(/[\r\n]+/);
  // apt puts warnings first and marks the real cause with "E:".
  const complaint = lines.find((line) => line.startsWith("E: ")) ?? lines[0] ?? "";
  return complaint.slice(0, COMPLAINT_MAX_CHARACTERS);
}

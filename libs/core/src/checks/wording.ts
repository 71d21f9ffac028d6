import type { CheckResult } from "@bestir/protocol";
import { oneLine } from "../text.ts";

const CHECK_SHOWN_LENGTH_MAX = 120;

export function describeResult({ check, summary }: CheckResult): string {
  return `${JSON.stringify(oneLine(check, CHECK_SHOWN_LENGTH_MAX))}: ${summary}`;
}

/** What bears a `done` out. A command's own exit code does, where it has no check. */
export function evidenceOf(results: readonly CheckResult[], exitCode: number | undefined): string {
  if (results.length > 0) return `Checks passed. ${results.map(describeResult).join("; ")}.`;
  return exitCode === undefined ? "Self-reported: no check was set." : `Exit code ${exitCode}.`;
}

/** Each check that failed, with its output. */
export function failuresIn(results: readonly CheckResult[]): string {
  return results
    .filter(({ result }) => result === "fail")
    .map((failure) => `Check failed. ${describeResult(failure)}.\n${failure.output}`.trimEnd())
    .join("\n\n");
}

import { oneLine } from "@bestir/core";
import { Home } from "@bestir/machine";
import { agentFindings } from "../doctor/agents.ts";
import { attempt, type Finding, LEVELS, type Level } from "../doctor/finding.ts";
import { diskFindings, settingsFindings } from "../doctor/machine.ts";
import { serverFindings } from "../doctor/server.ts";
import { messageFindings, serviceFindings } from "../doctor/services.ts";
import { EXIT } from "../exit.ts";
import { type OutputFlags, print, styled } from "../output/print.ts";
import { withClient } from "../with-client.ts";

const LINE_LENGTH_MAX = 600;
const COLOURS = { ok: "green", warn: "yellow", unknown: "yellow", fail: "red" } as const;

/** It starts nothing, and changes nothing of the fleet. */
export async function doctor(flags: OutputFlags): Promise<void> {
  const { env } = process;
  const home = Home.of(env);
  const groups = await Promise.all([
    attempt("settings", () => settingsFindings(home, env)),
    attempt("services", async () => {
      const status = await withClient((client) => client.stack.status());
      return [...serviceFindings(status), ...messageFindings(status)];
    }),
    attempt("server", () => serverFindings(home, env)),
    attempt("disk", () => diskFindings(home)),
    attempt("agents", () => agentFindings(home, env)),
  ]);
  const findings = groups.flat();
  const level = LEVELS.findLast((each) => findings.some((finding) => finding.level === each));
  print(flags, { level, findings }, () => describe(findings));
  if (level === "fail") process.exitCode = EXIT.refused;
}

function describe(findings: readonly Finding[]): string {
  const widthOf = (words: readonly string[]): number =>
    Math.max(...words.map((word) => word.length));
  const [levels, checks] = [widthOf(LEVELS), widthOf(findings.map(({ check }) => check))];
  const mark = (level: Level): string => styled(COLOURS[level], level.padEnd(levels));
  return findings
    .flatMap(({ level, check, detail, fix }) => [
      `${mark(level)}  ${oneLine(check, LINE_LENGTH_MAX).padEnd(checks)}  ${oneLine(detail, LINE_LENGTH_MAX)}`,
      ...(fix === null ? [] : [`${" ".repeat(levels + checks + 4)}Fix: ${fix}`]),
    ])
    .join("\n");
}

import { flags, type HostedCli, words } from "@bestir/catalog/agent-cli";

export const geminiCli: HostedCli = {
  kind: "gemini",
  program: "gemini",
  npmPackage: "@google/gemini-cli",
  flags: flags({ value: "--model -m" }),
  chores: words("extensions mcp"),
  tested: ["0.72.0"],
  nestingMarkers: /^GEMINI_CLI(_NO_RELAUNCH|_AUTH_OVERRIDE)?$/,
  asksAtStart: true,
};

export const copilotCli: HostedCli = {
  kind: "copilot",
  program: "copilot",
  npmPackage: "@github/copilot",
  flags: flags({ value: "--model" }),
  chores: words("help init login mcp plugin update version"),
  tested: ["1.0.102"],
  nestingMarkers: /^COPILOT_(CLI|AGENT_SESSION_ID)$/,
  asksAtStart: true,
};

export const qwenCli: HostedCli = {
  kind: "qwen",
  program: "qwen",
  npmPackage: "@qwen-code/qwen-code",
  flags: flags({ value: "--model -m" }),
  chores: words("auth extensions mcp"),
  tested: ["0.15.10"],
  nestingMarkers: /^QWEN_CODE(_NO_RELAUNCH)?$/,
  asksAtStart: true,
};

export const acpClis: readonly HostedCli[] = [geminiCli, copilotCli, qwenCli];

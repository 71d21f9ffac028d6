import { inputsOf, setUpClaude } from "../../support/claude.ts";

export const claude = {
  kind: "claude",
  setUp: setUpClaude,
  inputsOf,
  args: ["--permission-mode", "manual", "--allowedTools", "Bash(sh *)"],
  launchLine: (prompt) => `claude --permission-mode manual ${prompt}`,
  ready: "Claude Code",
  permission: { step: (command) => command, shown: "Do you want to proceed?", allow: "\r" },
  interrupt: { shown: "esc to interrupt", keys: ["\x1b"] },
  newConversation: "/clear",
  quit: "/exit",
};

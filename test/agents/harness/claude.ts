import { inputsOf, setUpClaude, transcripts } from "../../support/claude.ts";
import { appendRow } from "./append-row.ts";

export const claude = {
  kind: "claude",
  setUp: setUpClaude,
  inputsOf,
  garble: (fleet) =>
    appendRow(transcripts(fleet)[0], {
      type: "assistant",
      message: { content: { said: "DONE: no" } },
    }),
  args: ["--permission-mode", "manual", "--allowedTools", "Bash(sh *)"],
  launchLine: (prompt) => `claude --permission-mode manual ${prompt}`,
  ready: "Claude Code",
  permission: { step: (command) => command, shown: "Do you want to proceed?", allow: "\r" },
  interrupt: { shown: "esc to interrupt", keys: ["\x1b"] },
  newConversation: "/clear",
  quit: "/exit",
};

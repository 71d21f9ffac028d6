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
  edit: (path, line) => ({ tool: "Write", input: { file_path: path, content: `${line}\n` } }),
  question(question, labels) {
    const options = labels.map((label) => ({ label, description: label }));
    const questions = [{ question, header: "Choose", options, multiSelect: false }];
    return { tool: "AskUserQuestion", input: { questions } };
  },
  subagent: (prompt) => ({ tool: "Agent", input: { description: "Help", prompt } }),
  interrupt: { shown: "esc to interrupt", keys: ["\x1b"] },
  newConversation: "/clear",
  quit: "/exit",
};

import { type AgentCli, flags, UUID, words } from "@bestir/catalog/agent-cli";

/** Agents with no adapter. A launch of one is recognised in a plain terminal, and remembered. */
export const otherClis: readonly AgentCli[] = [
  {
    kind: "grok",
    program: "grok",
    flags: flags({
      switch: "--always-approve --no-plan --no-subagents --no-alt-screen",
      value: "--model -m --permission-mode --agent --reasoning-effort --effort",
      "dropped-switch": "-c",
    }),
    chores: words("login logout mcp update"),
    resume: { idPattern: UUID, exact: "--resume", mostRecent: "-c" },
  },
  { kind: "aider", program: "aider", flags: flags({ value: "--model" }), chores: [] },
  { kind: "goose", program: "goose", flags: {}, chores: words("configure info mcp update") },
  {
    kind: "cursor-agent",
    program: "cursor-agent",
    flags: flags({ value: "--model" }),
    chores: words("login logout mcp status update"),
  },
];

export { AGENT_CLIS, type AgentCli } from "./agent-clis.ts";
export { type AgentCommand, recogniseAgentCommand } from "./agent-command.ts";
export * from "./fold-event.ts";
export * from "./fold-frame.ts";
export * from "./framer.ts";
export * from "./recent.ts";
export * from "./restore.ts";
export { quoteWord } from "./shell-words.ts";
export * from "./terminal-key.ts";

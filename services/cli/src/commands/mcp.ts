// Serving Bestir to an agent as tools: mcp.
import type { Command } from "commander";
import { untilInterrupted } from "../exit.ts";
import { complain } from "../output/print.ts";

export function addMcpCommand(program: Command): void {
  program
    .command("mcp")
    .description("run an MCP server on standard input and output")
    .option("--session <name>", "supervise as this pull session, also after a restart")
    .action(mcp);
}

async function mcp({ session }: { session?: string }): Promise<void> {
  const { serveMcp } = await import("@bestir/mcp");
  await serveMcp(session, untilInterrupted(), complain);
}

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { expect, onTestFinished } from "vitest";
import { executable } from "./fleet.ts";

/** The official client, joined to a `bestir mcp` of its own. */
export async function mcpClient(fleet, { args = [], env = {} } = {}) {
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: [executable("bestir"), "mcp", ...args],
    env: { ...fleet.env, ...env },
    cwd: fleet.cwd,
  });
  const client = new Client({ name: "test", version: "0" });
  await client.connect(transport);
  onTestFinished(() => client.close());

  const attempt = (name, input = {}, options = {}) =>
    client.callTool({ name, arguments: input }, undefined, options);
  return Object.assign(client, {
    pid: transport.pid,
    /** Calls a tool that must succeed, and gives its result. */
    async call(...call) {
      const { isError, content, structuredContent } = await attempt(...call);
      expect(isError, content[0].text).toBeFalsy();
      expect(JSON.parse(content[0].text)).toEqual(structuredContent);
      return structuredContent;
    },
    /** Calls a tool that must fail, and gives its words. */
    async refusal(...call) {
      const { isError, content } = await attempt(...call);
      expect(isError, content[0].text).toBe(true);
      return content[0].text;
    },
  });
}

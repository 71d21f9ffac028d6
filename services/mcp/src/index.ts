// The MCP server. Its tools follow from the declared operations (`tools.ts`), and `identity.ts`
// decides which session an agent that Bestir did not start speaks as.
import { loadWriter, VERSION } from "@bestir/machine";
import { messageOf, Unavailable } from "@bestir/protocol";
import { whenAborted } from "@bestir/runtime";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import type { RequestHandlerExtra } from "@modelcontextprotocol/sdk/shared/protocol.js";
import type {
  CallToolResult,
  ServerNotification,
  ServerRequest,
} from "@modelcontextprotocol/sdk/types.js";
import { Identity } from "./identity.ts";
import { INSTRUCTIONS, tools } from "./tools.ts";

/** A client may count its timeout from the last sign of life. */
const PROGRESS_INTERVAL_MS = 2_000;

type Request = RequestHandlerExtra<ServerRequest, ServerNotification>;

/** Serves MCP on standard input and output, until the client leaves or `left` is aborted. */
export async function serveMcp(
  session: string | undefined,
  left: AbortController,
  complain: (line: string) => void,
): Promise<void> {
  await loadWriter();
  const identity = await Identity.start(session);
  const calls = new Set<Promise<CallToolResult>>();

  const server = new McpServer(
    { name: "bestir", version: VERSION },
    { instructions: INSTRUCTIONS },
  );
  for (const [name, { call, ...description }] of tools()) {
    server.registerTool(name, description, (input, request) => {
      const signal = AbortSignal.any([request.signal, left.signal]);
      const result = answer(request, () => call(input, identity, signal));
      calls.add(result);
      return result.finally(() => calls.delete(result));
    });
  }
  server.server.onerror = (error) => complain(`mcp: ${error.message}`);
  server.server.onclose = () => left.abort();
  process.stdin.once("end", () => left.abort());
  await server.connect(new StdioServerTransport());

  await whenAborted(left.signal);
  // Waiting has been ended by the signal. Any other call is finished, and answered.
  await Promise.all(calls);
  await identity.leave();
  process.stdin.destroy();
}

async function answer(request: Request, call: () => Promise<object>): Promise<CallToolResult> {
  const progressToken = request._meta?.progressToken;
  let progress = 0;
  const beat = setInterval(() => {
    if (progressToken === undefined) return;
    const params = { progressToken, progress: ++progress };
    // It fails only if the client has gone, which ends the call too.
    request.sendNotification({ method: "notifications/progress", params }).catch(() => {});
  }, PROGRESS_INTERVAL_MS);
  try {
    const result = { ...(await call()) };
    return { content: [{ type: "text", text: JSON.stringify(result) }], structuredContent: result };
  } catch (error) {
    const text =
      error instanceof Unavailable
        ? `Bestir is not answering: ${error.message}. The user can start it with \`bestir up --detach\`, or if it is running, see \`bestir doctor\`.`
        : messageOf(error);
    return { content: [{ type: "text", text }], isError: true };
  } finally {
    clearInterval(beat);
  }
}

import { open, stat } from "node:fs/promises";
import { AgentInfo } from "@bestir/protocol";
import { z } from "zod";
import type { Detail } from "../spotters.ts";
import { parseOrNull } from "../transcript.ts";
import { meaningOf, transcriptLocator } from "./transcript.ts";

/** A transcript can run to hundreds of megabytes, and only its end says what is happening now. */
const TAIL_SIZE_BYTES = 256 * 1024;
const UNSAVED: Detail = { saved: false, usingTool: false };

const Tokens = z.int().nonnegative().catch(0);
const Reply = z.object({
  message: z.object({
    model: AgentInfo.shape.model,
    content: z.array(z.object({ type: z.string() })),
    usage: z
      .object({
        input_tokens: Tokens,
        cache_creation_input_tokens: Tokens,
        cache_read_input_tokens: Tokens,
      })
      .optional(),
  }),
});

export function followTail(env: NodeJS.ProcessEnv, conversation: string): () => Promise<Detail> {
  const locate = transcriptLocator(env, conversation);
  let last = { size: -1, detail: UNSAVED };
  return async () => {
    const path = await locate();
    if (path === null) return UNSAVED;
    const { size } = await stat(path);
    if (size !== last.size)
      last = { size, detail: detailIn(await tailOf(path, size), last.detail) };
    return last.detail;
  };
}

async function tailOf(path: string, size: number): Promise<string> {
  const length = Math.min(size, TAIL_SIZE_BYTES);
  const file = await open(path, "r");
  try {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(length), 0, length, size - length);
    return buffer.toString("utf8", 0, bytesRead);
  } finally {
    await file.close();
  }
}

/** A line that is cut, at either end of the tail, is not JSON and is passed over. */
function detailIn(tail: string, earlier: Detail): Detail {
  let isNewest = true;
  for (const line of tail.split("\n").reverse()) {
    const row = parseOrNull(line);
    const meaning = meaningOf(row);
    const reply = meaning?.is === "reply" ? Reply.safeParse(row).data?.message : undefined;
    if (reply !== undefined) {
      const { model, content, usage } = reply;
      const contextTokens = usage && Object.values(usage).reduce((sum, count) => sum + count);
      const usingTool = isNewest && content.some(({ type }) => type === "tool_use");
      return { saved: true, usingTool, model, contextTokens };
    }
    if (meaning !== null) isNewest = false;
  }
  return { ...earlier, saved: true, usingTool: false };
}

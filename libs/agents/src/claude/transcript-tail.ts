import { AgentInfo } from "@bestir/protocol";
import * as z from "zod";
import type { Detail } from "../spotters.ts";
import { tailReader } from "../tail.ts";
import { parseOrNull } from "../transcript.ts";
import { meaningOf, transcriptLocator } from "./transcript.ts";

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
  return tailReader(transcriptLocator(env, conversation), UNSAVED, detailIn);
}

/** A line that is cut, at either end of the tail, is not JSON and is passed over. */
function detailIn(lines: readonly string[], earlier: Detail): Detail {
  let isNewest = true;
  for (const line of [...lines].reverse()) {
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

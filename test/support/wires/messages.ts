import { randomUUID } from "node:crypto";
import { textOf } from "./content.ts";

const USAGE = { input_tokens: 1, output_tokens: 1 };

/** Anthropic's Messages API, as Claude Code uses it. */
export const messages = {
  path: /\/messages/,

  read(body) {
    const inputs = body.messages.filter((m) => m.role === "user" && textOf(m.content) !== "");
    const results = body.messages
      .slice(body.messages.indexOf(inputs.at(-1)))
      .flatMap(({ content }) => (Array.isArray(content) ? content : []))
      .filter(({ type }) => type === "tool_result")
      .map(({ content }) => textOf(content));
    const texts = inputs.map(({ content }) => textOf(content));
    return { inputs: texts, results, system: textOf(body.system) };
  },

  events({ shell, text, tool = shell && "Bash", input = { command: shell }, usage = USAGE }) {
    const [content_block, delta] = tool
      ? [
          { type: "tool_use", id: `toolu_${randomUUID()}`, name: tool, input: {} },
          { type: "input_json_delta", partial_json: JSON.stringify(input) },
        ]
      : [
          { type: "text", text: "" },
          { type: "text_delta", text },
        ];
    const id = `msg_${randomUUID()}`;
    const message = {
      type: "message",
      id,
      role: "assistant",
      model: "scripted",
      content: [],
      usage,
    };
    return Object.entries({
      message_start: { message },
      content_block_start: { index: 0, content_block },
      content_block_delta: { index: 0, delta },
      content_block_stop: { index: 0 },
      message_delta: { delta: { stop_reason: tool ? "tool_use" : "end_turn" }, usage },
      message_stop: {},
    }).map(([type, fields]) => ({ event: type, data: { type, ...fields } }));
  },
};

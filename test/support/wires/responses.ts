import { randomUUID } from "node:crypto";
import { textOf } from "./content.ts";

/** What Codex says in the user's name, such as `<environment_context>`, opens with a tag. */
export const isPrompt = ({ role, content }) => role === "user" && !/^<\w+>/.test(textOf(content));

/** Long enough that a command's result comes with its call, however loaded the machine is. */
const YIELD_TIME_MS = 30_000;

/** OpenAI's Responses API, as Codex uses it. */
export const responses = {
  path: /\/responses/,

  read({ input, instructions = "" }) {
    const inputs = input.filter(isPrompt);
    const results = input
      .slice(input.indexOf(inputs.at(-1)))
      .filter(({ type }) => type === "function_call_output")
      .map(({ output }) => textOf(output));
    const developer = input.filter(({ role }) => role === "developer");
    const system = [instructions, ...developer.map(({ content }) => textOf(content))].join("\n");
    return { inputs: inputs.map(({ content }) => textOf(content)), results, system };
  },

  events({ shell, text, namespace, tool = shell && "exec_command", input }) {
    const args = JSON.stringify(input ?? { cmd: shell, yield_time_ms: YIELD_TIME_MS });
    const item = tool
      ? { type: "function_call", call_id: randomUUID(), namespace, name: tool, arguments: args }
      : { type: "message", role: "assistant", content: [{ type: "output_text", text }] };
    const id = `resp_${randomUUID()}`;
    const usage = { input_tokens: 1, output_tokens: 1, total_tokens: 2 };
    return Object.entries({
      "response.created": { response: { id } },
      "response.output_item.done": { item: { id: `item_${randomUUID()}`, ...item } },
      "response.completed": { response: { id, usage } },
    }).map(([type, fields]) => ({ event: type, data: { type, ...fields } }));
  },
};

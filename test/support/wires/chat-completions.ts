import { randomUUID } from "node:crypto";
import { textOf } from "./content.ts";

/** OpenAI's Chat Completions API, as opencode, Qwen Code and Copilot CLI use it. */
export const chatCompletions = {
  path: /\/chat\/completions/,

  read({ messages }) {
    const textsOf = (role, among = messages) =>
      among.filter((message) => message.role === role).map(({ content }) => textOf(content));
    const since = messages.slice(messages.findLastIndex(({ role }) => role === "user"));
    const system = textsOf("system").join("\n");
    return { inputs: textsOf("user"), results: textsOf("tool", since), system };
  },

  events({ shell, text, tool: named, input }, { tools = [] }) {
    const shellTool = tools.find((one) => /^(bash|run_shell_command)$/.test(one.function.name));
    const tool = shell ? shellTool.function.name : named;
    const given = shell ? { command: shell, description: "A step" } : input;
    const call = { name: tool, arguments: JSON.stringify(given) };
    const said = tool
      ? { tool_calls: [{ index: 0, id: `call_${randomUUID()}`, type: "function", function: call }] }
      : { content: text };
    const head = { id: `chatcmpl-${randomUUID()}`, object: "chat.completion.chunk" };
    const finish = { index: 0, delta: {}, finish_reason: tool ? "tool_calls" : "stop" };
    const usage = { prompt_tokens: 1, completion_tokens: 1, total_tokens: 2 };
    return [
      { ...head, choices: [{ index: 0, delta: { role: "assistant", ...said } }] },
      { ...head, choices: [finish], usage },
      "[DONE]",
    ].map((data) => ({ data }));
  },
};

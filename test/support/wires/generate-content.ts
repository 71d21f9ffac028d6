import { textOf } from "./content.ts";

/** Google's Gemini API. */
export const generateContent = {
  path: /:streamGenerateContent/,

  read({ contents, systemInstruction }) {
    const isInput = ({ role, parts }) => role === "user" && parts.some((part) => "text" in part);
    const since = contents.slice(contents.findLastIndex(isInput) + 1);
    // Gemini CLI opens each conversation with a description of the folder.
    const said = ({ parts }) => parts.filter(({ text }) => !text?.startsWith("<session_context>"));
    return {
      inputs: contents
        .filter(isInput)
        .map((content) => textOf(said(content)))
        .filter(Boolean),
      results: since.flatMap(({ parts }) =>
        parts.flatMap(({ functionResponse: result }) => (result ? JSON.stringify(result) : [])),
      ),
      system: textOf(systemInstruction.parts),
    };
  },

  thought: [
    {
      data: { candidates: [{ content: { parts: [{ thought: true, text: "**Thinking** Hm." }] } }] },
    },
  ],

  events({ shell, text, tool = shell && "run_shell_command", input = { command: shell } }) {
    const part = tool ? { functionCall: { name: tool, args: input } } : { text };
    const candidates = [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }];
    const usageMetadata = { promptTokenCount: 1, candidatesTokenCount: 1, totalTokenCount: 2 };
    return [{ data: { candidates, usageMetadata } }];
  },
};

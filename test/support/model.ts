import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/**
 * A scripted stand-in for Anthropic's Messages API, on loopback. A rule says what to do when a
 * turn's input matches it: one step for each model call, after which the turn ends. A step is a
 * shell command, a `{ tool, input }`, a final `{ text }`, an HTTP `{ status }`, or a function that gives one of those.
 */
export class Model {
  /** Every call that could use tools. Calls for a session's title are not the agent's turns. */
  calls = [];
  #rules = [];

  static async start() {
    const model = new Model();
    const server = createServer(async (request, response) => {
      const body = await json(request).catch(() => ({}));
      respond(response, body.tools?.length > 0 ? await model.#decide(body) : undefined);
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => server.close().closeAllConnections());
    model.url = `http://127.0.0.1:${server.address().port}`;
    return model;
  }

  on(pattern, ...steps) {
    this.#rules.push({ pattern, steps });
    return this;
  }

  /** The calls of the conversation whose first input has this text. */
  callsOf(opening) {
    return this.calls.filter((call) => call.opening.includes(opening));
  }

  async #decide(body) {
    const inputs = body.messages.filter((m) => m.role === "user" && textOf(m.content) !== "");
    const since = body.messages.slice(body.messages.indexOf(inputs.at(-1)));
    const input = textOf(inputs.at(-1).content);
    const results = since
      .flatMap(({ content }) => (Array.isArray(content) ? content : []))
      .filter(({ type }) => type === "tool_result")
      .map(({ content }) => textOf(content));
    const opening = textOf(inputs[0].content);
    this.calls.push({ body, opening, input, results, system: textOf(body.system) });
    const step = this.#rules.find(({ pattern }) => pattern.test(input))?.steps[results.length];
    return typeof step === "function" ? step() : step;
  }
}

export function textOf(content) {
  return typeof content === "string" ? content : content.flatMap((b) => b.text ?? []).join("\n");
}

function respond(response, step) {
  if (step?.status !== undefined) {
    response.writeHead(step.status, { "content-type": "application/json" });
    response.end(JSON.stringify({ type: "error", error: { type: "api_error", message: "No." } }));
    return;
  }
  const use =
    typeof step === "string" ? { tool: "Bash", input: { command: step } } : step?.tool && step;
  const [content_block, delta] = use
    ? [
        { type: "tool_use", id: `toolu_${randomUUID()}`, name: use.tool, input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(use.input) },
      ]
    : [
        { type: "text", text: "" },
        { type: "text_delta", text: step?.text ?? "That is all for now." },
      ];
  const usage = { input_tokens: 1, output_tokens: 1 };
  const message = {
    id: `msg_${randomUUID()}`,
    role: "assistant",
    model: "scripted",
    content: [],
    usage,
  };
  const events = {
    message_start: { message: { type: "message", ...message } },
    content_block_start: { index: 0, content_block },
    content_block_delta: { index: 0, delta },
    content_block_stop: { index: 0 },
    message_delta: { delta: { stop_reason: use ? "tool_use" : "end_turn" }, usage },
    message_stop: {},
  };
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const [type, fields] of Object.entries(events)) {
    response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`);
  }
  response.end();
}

/** A step that the test supplies later, which keeps the agent mid-turn until then. */
export function deferred() {
  let resolve = null;
  const promise = new Promise((settle) => {
    resolve = settle;
  });
  return { promise, resolve };
}

import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { chatCompletions } from "./wires/chat-completions.ts";
import { generateContent } from "./wires/generate-content.ts";
import { messages } from "./wires/messages.ts";
import { responses } from "./wires/responses.ts";

/**
 * The APIs that the model speaks. Each has:
 * - `path`, which matches its requests;
 * - `read(body)`, giving the texts of the user's `inputs`, the tools' `results` since the last of
 *   those, and the `system` prompt;
 * - `events(reply, body)`, giving the server-sent events for a `{ shell }`, `{ tool, input }` or `{ text }`,
 *   as `{ event?, data }`. Each reply counts one token in and one out;
 * - `thought`, if its models think aloud: the events that come while a step is awaited.
 */
const WIRES = [messages, responses, chatCompletions, generateContent];

/**
 * A scripted stand-in for the model services, on loopback. A rule says what to do when a turn's
 * input matches it: one step for each model call, after which the turn ends. A step is a shell
 * command, a `{ tool, input }`, a final `{ text }`, an HTTP `{ status, headers?, error? }`, or a
 * function or a promise that gives one of those. The model thinks aloud while it waits for a function.
 */
export class Model {
  /** Every call that could use tools. Calls for a session's title are not the agent's turns. */
  calls = [];
  #rules = [];
  #scripts = [];

  static async start() {
    const model = new Model();
    const server = createServer(async (request, response) => {
      const body = await json(request).catch(() => ({}));
      const wire = WIRES.find(({ path }) => path.test(request.url));
      if (wire === undefined) return fail(response, { status: 404 });
      const next = body.tools?.length > 0 ? model.#decide(body, wire.read(body)) : undefined;
      if (typeof next === "function" && wire.thought) begin(response, wire.thought);
      const step = await (typeof next === "function" ? next() : next);
      return step?.status
        ? fail(response, step)
        : stream(response, wire.events(replyFor(step), body));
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

  /** For the conversation that opens with this text: one step for each call, whatever is said between. */
  script(opening, ...steps) {
    this.#scripts.push({ opening, steps });
    return this;
  }

  /** The calls of the conversation whose first input has this text. */
  callsOf(opening) {
    return this.calls.filter((call) => call.opening.includes(opening));
  }

  #decide(body, { inputs, results, system }) {
    const input = inputs.at(-1);
    this.calls.push({ body, opening: inputs[0], input, inputs, results, system });
    return (
      this.#scripts.find(({ opening }) => inputs[0].includes(opening))?.steps.shift() ??
      this.#rules.find(({ pattern }) => pattern.test(input))?.steps[results.length]
    );
  }
}

function replyFor(step) {
  return typeof step === "string" ? { shell: step } : (step ?? { text: "That is all for now." });
}

function fail(response, { status, headers, error }) {
  response.writeHead(status, { "content-type": "application/json", ...headers });
  const body = { type: "error", error: { type: "api_error", message: "No.", ...error } };
  response.end(JSON.stringify(body));
}

function stream(response, events) {
  begin(response, events);
  response.end();
}

function begin(response, events) {
  if (!response.headersSent) response.writeHead(200, { "content-type": "text/event-stream" });
  for (const { event, data } of events) {
    if (event !== undefined) response.write(`event: ${event}\n`);
    response.write(`data: ${typeof data === "string" ? data : JSON.stringify(data)}\n\n`);
  }
}

/** A step that the test supplies later, which keeps the agent mid-turn until then. */
export function deferred() {
  let resolve = null;
  const promise = new Promise((settle) => {
    resolve = settle;
  });
  return { promise, resolve };
}

// One prompt, and all that the agent sends until it has answered it.
import { type ApiFault, excerpt } from "@bestir/core";
import { messageOf } from "@bestir/protocol";
import * as z from "zod";
import { kindOfStatus } from "../../transcript.ts";
import { commandOf, ToolCall, textsOf, updated } from "../approvals.ts";
import type { Dialect } from "../dialects.ts";
import type { Fact } from "../journal.ts";
import type { Screen } from "./screen.ts";

const RESULT_LENGTH_MAX = 100_000;
const RESULT_SHOWN_LENGTH_MAX = 400;
/** The updates that an agent sends only once it has taken the prompt. */
const AT_WORK = /^(agent_(message|thought)_chunk|tool_call(_update)?|plan|usage_update)$/;
const ENDINGS = ["end_turn", "refusal"];

/** The fields that every kind of update is read for. The rest go along. */
export const Update = z.looseObject({
  sessionUpdate: z.string(),
  content: z.unknown().optional(),
  /** How full the model's context is. */
  used: z.number().optional().catch(undefined),
});
export type Update = z.infer<typeof Update>;

const Text = z.object({ text: z.string() });

export function textIn({ content }: Update): string {
  return Text.safeParse(content).data?.text ?? "";
}

interface Parts {
  readonly dialect: Dialect;
  readonly screen: Screen;
  note(fact: Fact): void;
}

export class Turn {
  readonly #parts: Parts;
  #unproven: string | null;
  /** What the model has said since its last tool call, and how much of that is on the screen. */
  #words = "";
  #shownLength = 0;
  #failure: string | null = null;
  readonly #calls = new Map<string, ToolCall>();

  constructor(text: string, parts: Parts) {
    this.#parts = parts;
    this.#unproven = text;
  }

  get isUsingTool(): boolean {
    return [...this.#calls.values()].some((call) => !isOver(call));
  }

  take(update: Update): void {
    if (!AT_WORK.test(update.sessionUpdate)) return;
    this.#prove();
    if (update.sessionUpdate === "agent_message_chunk") this.#hear(textIn(update));
    const { data: call } = ToolCall.safeParse(update);
    if (call !== undefined) this.follow(call);
  }

  /** Gives all that is known of the call by now. */
  follow(update: ToolCall): ToolCall {
    const { dialect, screen, note } = this.#parts;
    const earlier = this.#calls.get(update.toolCallId);
    const call = updated(earlier, update);
    this.#prove();
    if (earlier === undefined) {
      const text = this.#takeWords();
      if (text !== "") note({ type: "said", text });
      const command = commandOf(call, dialect);
      const input = call.rawInput ?? call.title ?? "";
      note({ type: "tool", kind: call.kind ?? "other", input, command });
      screen.show("tool", command ?? call.title ?? "A tool");
    }
    if (isOver(call) && !(earlier && isOver(earlier))) {
      const text = excerpt(textsOf(call).join("\n"), RESULT_LENGTH_MAX);
      note({ type: "result", text });
      screen.show("result", excerpt(text, RESULT_SHOWN_LENGTH_MAX));
    }
    // A long turn would otherwise hold every output.
    const { toolCallId, status } = call;
    this.#calls.set(toolCallId, isOver(call) ? { toolCallId, status } : call);
    return call;
  }

  /** False if the turn was cut short. */
  end(ending: { stopReason: string } | { error: unknown }): boolean {
    const { dialect, screen, note } = this.#parts;
    this.#prove();
    const text = this.#takeWords();
    const error = "error" in ending ? ending.error : this.#failure;
    const stopReason = "stopReason" in ending ? ending.stopReason : "";
    if (error === null && ENDINGS.includes(stopReason)) {
      note({ type: "end", text });
      return true;
    }
    if (text !== "") note({ type: "said", text });
    const fault = error === null ? undefined : faultOf(error);
    const cause = error === null ? `The turn was cut short: ${stopReason}.` : wordsOfError(error);
    const said = fault?.kind === "auth" ? `${dialect.howToLogIn} ${cause}` : cause;
    note({ type: "halt", text: said, fault });
    screen.show("error", said);
    return false;
  }

  #prove(): void {
    if (this.#unproven !== null) this.#parts.note({ type: "input", text: this.#unproven });
    this.#unproven = null;
  }

  #hear(text: string): void {
    const { dialect, screen } = this.#parts;
    if (dialect.asides?.notice.test(text)) {
      screen.show("note", text);
      return;
    }
    this.#failure = dialect.asides?.error?.test(text) ? text : null;
    if (this.#failure !== null) return;
    this.#words += text;
    if (text.includes("\n")) this.#showWords(this.#words.lastIndexOf("\n") + 1);
  }

  #showWords(end: number): void {
    this.#parts.screen.show("reply", this.#words.slice(this.#shownLength, end));
    this.#shownLength = end;
  }

  #takeWords(): string {
    const words = this.#words.trim();
    this.#showWords(this.#words.length);
    [this.#words, this.#shownLength] = ["", 0];
    return words;
  }
}

function isOver({ status }: ToolCall): boolean {
  return status === "completed" || status === "failed";
}

/** The protocol's code for "log in first". */
const AUTH_REQUIRED = -32_000;
const NO_CONNECTION =
  /fetch failed|connection (error|refused|reset)|could not connect|timed out|overloaded|\bE(CONN\w+|TIMEDOUT|NOTFOUND|AI_AGAIN)\b/i;

const AgentError = z.object({
  code: z.number(),
  message: z.string(),
  data: z.object({ details: z.string() }).optional().catch(undefined),
});

export function needsLogin(error: unknown): boolean {
  return AgentError.safeParse(error).data?.code === AUTH_REQUIRED;
}

export function wordsOfError(error: unknown): string {
  return AgentError.safeParse(error).data?.data?.details ?? messageOf(error);
}

/** The protocol has no codes for these. One agent gives the HTTP status as the code, and others in their words. */
export function faultOf(error: unknown): ApiFault | undefined {
  if (needsLogin(error)) return { kind: "auth" };
  const words = wordsOfError(error);
  const code = AgentError.safeParse(error).data?.code ?? 0;
  const status = code > 0 ? code : Number(/(?<![\w.:/-])[45]\d\d(?![\w/-]|\.\d)/.exec(words)?.[0]);
  if (status) {
    const kind = kindOfStatus(status);
    return kind && { kind };
  }
  if (/rate.?limit|quota|usage limit/i.test(words)) return { kind: "usage-limit" };
  return NO_CONNECTION.test(words) ? { kind: "outage" } : undefined;
}

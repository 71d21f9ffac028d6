// One conversation with an ACP agent. A prompt enters the journal, which makes its receipt, once the
// agent has begun to answer it. One whose fate a crash has hidden is looked for in the history that
// the agent replays, before it is sent again.
import { join } from "node:path";
import { setImmediate as nextTick } from "node:timers/promises";
import {
  type ClientConnection,
  client,
  PROTOCOL_VERSION,
  RequestError,
  type RequestPermissionResponse,
  type Stream,
} from "@agentclientprotocol/sdk";
import { joinParts, messageIdsIn } from "@bestir/core";
import { VERSION } from "@bestir/machine";
import pWaitFor from "p-wait-for";
import * as z from "zod";
import { BRIEFING } from "../../briefing.ts";
import { takeLetter, writeWhole } from "../../mailbox.ts";
import { commandOf, PermissionRequest } from "../approvals.ts";
import { DIALECTS, type Dialect } from "../dialects.ts";
import {
  addToJournal,
  type Fact,
  givenIn,
  isBlank,
  journalPath,
  type Replay,
  takenBack,
} from "../journal.ts";
import { Meter } from "./meter.ts";
import { type Orders, STATUS_FILE, type Status } from "./notes.ts";
import { Permissions } from "./permissions.ts";
import type { Screen } from "./screen.ts";
import { needsLogin, Turn, textIn, Update, wordsOfError } from "./turn.ts";

/** No message says that a prompt has been stored, which is done before the model is asked. */
const STORING_MAX_MS = 3_000;
const BRIEFING_OPENING = BRIEFING.slice(0, 40);
/** How many turns one process is given to hear that a request timed out. After those, the gate asks for a report. */
const TIMEOUT_TURNS_MAX = 3;

const Capable = z.object({ agentCapabilities: z.object({ loadSession: z.literal(true) }) });
const Begun = z.object({ sessionId: z.string().min(1) });
const Answered = z.object({ stopReason: z.string() });
const Notification = z.object({ sessionId: z.string(), update: Update });

export class Conversation {
  readonly #folder: string;
  readonly #orders: Orders;
  readonly #dialect: Dialect;
  readonly #screen: Screen;
  readonly #connection: ClientConnection;
  readonly #permissions: Permissions;
  readonly #meter: Meter;
  #id = "";
  /** From when it opens until it first rests, and then for each turn. */
  #isBusy = true;
  #turn: Turn | null = null;
  #replay: Replay | null = null;
  #status = "";
  /** A person's lines, and word of a timeout, which wait for the turn to end. */
  readonly #queued: string[] = [];
  /** What the agent has taken back. It goes before the next prompt. */
  #owed: string[] = [];
  #isBriefed = false;
  #contextUsed = 0;
  #timeoutTurns = 0;

  constructor(folder: string, orders: Orders, screen: Screen, stream: Stream) {
    this.#folder = folder;
    this.#orders = orders;
    this.#dialect = DIALECTS[orders.kind];
    this.#screen = screen;
    this.#meter = new Meter(this.#dialect);
    this.#permissions = new Permissions(folder, screen, () => this.advance());
    this.#connection = client({ name: "bestir" })
      .onNotification("session/update", Notification, ({ params }) => this.#hear(params))
      .onRequest("session/request_permission", PermissionRequest, ({ params, signal }) =>
        this.#permit(params, signal),
      )
      .connect(stream);
  }

  /** Begins or loads it, and starts the first turn. */
  async open(): Promise<void> {
    const { conversation, cwd, parts } = this.#orders;
    const clientInfo = { name: "bestir", version: VERSION };
    const about = await this.#ask("initialize", { protocolVersion: PROTOCOL_VERSION, clientInfo });
    if (!Capable.safeParse(about).success) {
      throw new Error(
        "This agent cannot load a conversation, so it could not be resumed, nor a wake proven. Use a version that offers loadSession, or another agent.",
      );
    }
    this.#id =
      conversation ??
      Begun.parse(await this.#ask("session/new", { cwd, mcpServers: [] })).sessionId;
    const heard = conversation === null ? [] : messageIdsIn((await this.#load()).heard);
    const [arrived, fresh] = [true, false].map((isHeard) =>
      joinParts(parts.filter(({ id }) => heard.includes(id) === isHeard)),
    );
    if (arrived) {
      this.#note({ type: "input", text: arrived });
      this.#note({ type: "halt", text: "" });
    }
    this.#isBusy = false;
    if (fresh) this.#start(fresh);
    this.advance();
  }

  /** Settles once the agent has had the turn that `open` began, if any, long enough to store its prompt. */
  async firstPromptTaken(): Promise<void> {
    const isOver = (): boolean => !this.#isBusy;
    await pWaitFor(isOver, { timeout: { milliseconds: STORING_MAX_MS, fallback: () => {} } });
  }

  /** Starts the next turn if it can, hands on any decision, and says how things then stand. */
  advance(): void {
    if (this.#id === "" || this.#connection.signal.aborted) return;
    const next = this.#isBusy
      ? null
      : this.#queued.splice(0).join("\n") || takeLetter(this.#folder);
    if (next) this.#start(next);
    this.#permissions.post();
    const working = this.#turn?.isUsingTool ? "tool_use" : "thinking";
    const status: Status = this.#permissions.areOpen
      ? { conversation: this.#id, state: "awaiting_user", asking: "permission prompt" }
      : { conversation: this.#id, state: this.#isBusy ? working : "waiting" };
    if (JSON.stringify(status) === this.#status) return;
    this.#status = JSON.stringify(status);
    writeWhole(join(this.#folder, STATUS_FILE), status);
  }

  takeTyped(typed: string): void {
    const line = this.#permissions.takeTyped(typed);
    if (line.trim() === "") return;
    if (this.#isBusy) this.#screen.show("note", "That goes in when this turn has ended.");
    this.#queued.push(line);
    // The lines of one paste make one prompt.
    setImmediate(() => this.advance());
  }

  cancel(): void {
    if (this.#turn === null) return;
    void this.#connection.agent.notify("session/cancel", { sessionId: this.#id });
    this.#permissions.cancel();
  }

  /** An agent that is stopped may end its turn. The state must stay as it was, for a revival to follow. */
  close(): void {
    this.#connection.close();
  }

  #start(text: string): void {
    this.#isBusy = true;
    void this.#prompt(text).then(() => {
      this.#isBusy = false;
      this.advance();
    });
  }

  async #prompt(text: string): Promise<void> {
    const [dialect, screen] = [this.#dialect, this.#screen];
    const turn = new Turn(text, { dialect, screen, note: (fact) => this.#note(fact) });
    // The protocol has no system prompt. A person's slash command has to come first.
    const briefing = this.#isBriefed || text.startsWith("/") ? [] : [BRIEFING];
    const whole = [...briefing, ...this.#owed.splice(0), text].join("\n\n");
    this.#isBriefed ||= briefing.length > 0;
    this.#turn = turn;
    screen.show("prompt", text);
    const prompt = { sessionId: this.#id, prompt: [{ type: "text", text: whole }] };
    const ending = await this.#request("session/prompt", prompt).then(
      (reply) => Answered.parse(reply),
      (error: unknown) => (error instanceof RequestError ? { error } : unanswerable()),
    );
    this.#turn = null;
    this.#permissions.cancel();
    if (turn.end(ending) || dialect.keepsFailedTurns) return;
    // One that will not load what it has open is looked at when it is next resumed.
    await this.#load().catch(() => {});
  }

  async #load(): Promise<Replay> {
    const given = await givenIn(journalPath(process.env, this.#id));
    const replay: Replay = { heard: "", hasReplies: false };
    this.#replay = replay;
    try {
      await this.#ask("session/load", {
        sessionId: this.#id,
        cwd: this.#orders.cwd,
        mcpServers: [],
      });
    } finally {
      this.#replay = null;
    }
    if (isBlank(given, replay)) {
      throw new Error(
        `The agent no longer has conversation ${this.#id}, and would go on with an empty one.`,
      );
    }
    this.#owed = takenBack(given, replay);
    this.#isBriefed = replay.heard.includes(BRIEFING_OPENING);
    return replay;
  }

  #hear({ sessionId, update }: z.infer<typeof Notification>): void {
    if (sessionId !== this.#id) return;
    if (this.#replay !== null) {
      addToReplay(this.#replay, update);
      return;
    }
    // A context that has shrunk by half has been summed up, and the briefing with it.
    if (update.used !== undefined) {
      if (update.used < this.#contextUsed / 2) this.#isBriefed = false;
      this.#contextUsed = update.used;
    }
    this.#turn?.take(update);
    for (const fact of this.#meter.read(update)) this.#note(fact);
    if (update.sessionUpdate.startsWith("tool_call")) this.advance();
  }

  async #permit(
    asked: z.infer<typeof PermissionRequest>,
    signal: AbortSignal,
  ): Promise<RequestPermissionResponse> {
    const toolCall = this.#turn?.follow(asked.toolCall) ?? asked.toolCall;
    const command = commandOf(toolCall, this.#dialect);
    const { optionId, reason } = await this.#permissions.ask(
      { ...asked, toolCall, command },
      signal,
    );
    // The protocol has no place for why a request timed out, so that makes the next prompt.
    const notice = `About your last request for permission: ${reason}`;
    if (reason && !this.#queued.includes(notice) && this.#timeoutTurns++ < TIMEOUT_TURNS_MAX)
      this.#queued.push(notice);
    return {
      outcome: optionId === null ? { outcome: "cancelled" } : { outcome: "selected", optionId },
    };
  }

  /** For the requests without which it cannot go on. */
  async #ask(method: string, params: object): Promise<unknown> {
    try {
      return await this.#request(method, params);
    } catch (error) {
      if (!(error instanceof RequestError)) return unanswerable();
      const cause = needsLogin(error)
        ? `The agent is not logged in. ${this.#dialect.howToLogIn}`
        : `The agent turned down ${method}.`;
      throw new Error(`${cause} It said: ${wordsOfError(error)}`);
    }
  }

  async #request(method: string, params: object): Promise<unknown> {
    // The handlers of the updates that came before the reply have to run first.
    const reply = await this.#connection.agent.request(method, params).finally(nextTick);
    for (const fact of this.#meter.read(reply)) this.#note(fact);
    return reply;
  }

  #note(fact: Fact): void {
    addToJournal(journalPath(process.env, this.#id), fact);
  }
}

/** The connection has closed. The agent's exit says why, and its turn must stay unended for a revival to follow. */
function unanswerable(): Promise<never> {
  return new Promise(() => {});
}

function addToReplay(replay: Replay, update: Update): void {
  const { sessionUpdate } = update;
  if (sessionUpdate === "user_message_chunk") replay.heard += `${textIn(update)}\n`;
  replay.hasReplies ||= sessionUpdate === "agent_message_chunk" || sessionUpdate === "tool_call";
}

import { join } from "node:path";
import { messageIdsIn } from "@bestir/core";
import { Home } from "@bestir/machine";
import * as z from "zod";
import { noteVariables } from "../../actual-environment.ts";
import { BRIEFING } from "../../briefing.ts";
import { takeLetter, writeWhole } from "../../mailbox.ts";
import { relayPaths } from "../../relay/layout.ts";
import { inKnownForm, UnknownForm } from "../../transcript.ts";
import { codexTranscript } from "../rollout.ts";
import { type Message, messageIn, Requests } from "../rpc.ts";
import { withRepositoryTrust } from "../trust.ts";
import { Approvals } from "./approvals.ts";
import { type Doubt, type Orders, STATUS_FILE, type Status } from "./notes.ts";
import { OPENS_THREAD, Threads } from "./threads.ts";

const Opening = z.looseObject({
  ephemeral: z.boolean().nullish(),
  cwd: z.string().nullish(),
  developerInstructions: z.string().nullish(),
  runtimeWorkspaceRoots: z.array(z.string()).nullish(),
});
const Greeting = z.object({ codexHome: z.string() });
const Settings = z.object({ config: z.object({ developer_instructions: z.string().nullish() }) });

const WRITES_CONFIG = /^config\/.*write$/i;
const SERVERS_CHOICE = { sandbox: null, approvalPolicy: null, approvalsReviewer: null };

type Send = (text: string) => void;

export interface BridgeParts {
  readonly folder: string;
  readonly orders: Orders;
  readonly toServer: Send;
  /** Ends the launch, with these as its last words. */
  fail(error: unknown): void;
}

/**
 * Passes messages between Codex's interface and its app-server. On the way it adds the briefing to
 * each conversation, notes the agent's state, starts a turn for each letter, and answers approvals.
 */
export class Bridge {
  readonly #threads = new Threads();
  readonly #parts: BridgeParts;
  readonly #requests: Requests;
  readonly #approvals: Approvals;
  /** The interface's first connection, which hears all that the server says unasked. */
  #toInterface: Send | undefined;
  #greeting: Message | undefined;
  /** Where the server keeps its rollouts, which a wrapper script may have chosen. */
  #home: NodeJS.ProcessEnv = {};
  #firstTurn: string | null;
  #status: Status | null = null;
  #inDoubt = false;
  #hasWrittenConfig = false;

  constructor(parts: BridgeParts) {
    this.#parts = parts;
    this.#requests = new Requests(parts.toServer);
    this.#approvals = new Approvals(parts.folder, this.#requests, parts.toServer);
    this.#firstTurn = parts.orders.text;
  }

  /** Gives the listener for a connection. The interface opens further ones, as for its picker. */
  connect(send: Send): (text: string) => void {
    const isFirst = this.#toInterface === undefined;
    this.#toInterface ??= send;
    return (text) => {
      const message = messageIn(text);
      if (message?.method === undefined || message.id === undefined) {
        if (!isFirst) return;
        this.#parts.toServer(message === null ? text : JSON.stringify(message));
        this.#approvals.answered(message?.id);
        return;
      }
      const reply = (answer: Message): void => send(JSON.stringify({ ...answer, id: message.id }));
      this.#request(message.method, message, reply).catch(this.#parts.fail);
    };
  }

  fromServer(text: string): void {
    const message = messageIn(text);
    if (message !== null && this.#requests.settle(message)) return;
    this.#toInterface?.(text);
    if (message?.method === undefined) return;
    const { method, params } = message;
    this.#understand(() => this.#threads.told(method, params));
    const isSubagent = this.#threads.isSubagent(params);
    this.#approvals.fromServer(message, isSubagent);
    // A conversation stands still while it waits for a subagent, which is no stall.
    this.#update(method === "item/completed" && isSubagent);
  }

  /** Hands on what is in the mailbox. A letter starts a turn, or joins the one that is under way. */
  deliver(): void {
    this.#approvals.look();
    const status = this.#status;
    if (status === null || this.#inDoubt || status.state === "awaiting_user") return;
    if (this.#threads.starting) return;
    const text = takeLetter(this.#parts.folder);
    // With no receipt, the runner sends it again.
    if (text !== null) this.#startTurn(status.conversation, text).catch(() => this.#rest());
  }

  async #request(
    method: string,
    request: Message,
    reply: (answer: Message) => void,
  ): Promise<void> {
    if (method === "initialize" && this.#greeting !== undefined) return reply(this.#greeting);
    this.#hasWrittenConfig ||= WRITES_CONFIG.test(method);
    const opens = OPENS_THREAD.test(method);
    const params = opens
      ? await this.#briefed(inKnownForm("Codex's request for a thread", Opening, request.params))
      : request.params;
    this.#threads.asked(method, params);
    this.#update();
    this.#requests.pass({ ...request, params }, (answer) => {
      const { cwd, trustRoots } = this.#parts.orders;
      reply(
        method === "config/read"
          ? { ...answer, result: withRepositoryTrust(answer.result, cwd, trustRoots) }
          : answer,
      );
      if (method === "initialize") this.#understand(() => this.#greeted(answer));
      if (!opens || answer.error !== undefined) return;
      this.#understand(() => this.#threads.opened(answer.result));
      this.#begin();
      this.#update();
    });
  }

  #greeted(answer: Message): void {
    this.#greeting = answer;
    this.#home = { CODEX_HOME: inKnownForm("Codex's greeting", Greeting, answer.result).codexHome };
    noteVariables(this.#home);
  }

  /** Adds the briefing to the user's own instructions, and the relay to what the sandbox may write. */
  async #briefed(opening: z.infer<typeof Opening>): Promise<object> {
    if (opening.ephemeral) return opening;
    const { folder, orders } = this.#parts;
    const cwd = opening.cwd ?? orders.cwd;
    const { config } = inKnownForm(
      "Codex's configuration",
      Settings,
      await this.#requests.call("config/read", { cwd }),
    );
    const own = opening.developerInstructions ?? config.developer_instructions;
    const { requests } = relayPaths(folder);
    const sandbox = `\`bestir\` works inside the sandbox, so ask for no escalation. If the shell does not find it, it is in ${Home.of(process.env).bin}.`;
    const isOutdated = this.#status === null && this.#hasWrittenConfig;
    const roots = opening.runtimeWorkspaceRoots ?? [cwd];
    return {
      ...opening,
      // The interface may go by settings that it read before the folder was trusted, or without the
      // user's flags. The server has both. But only the interface has a wrapper script's flags.
      ...((isOutdated || orders.permissionsWithheld) && SERVERS_CHOICE),
      developerInstructions: [own, BRIEFING, sandbox].filter(Boolean).join("\n"),
      runtimeWorkspaceRoots: [...new Set([...roots, ...orders.writableFolders, requests])],
    };
  }

  #begin(): void {
    const [text, conversation] = [this.#firstTurn, this.#threads.status?.conversation];
    if (text === null || conversation === undefined) return;
    this.#firstTurn = null;
    this.#threads.starting = true;
    // The last server may have written it down after the runner looked. It has let go by now.
    codexTranscript(this.#home, conversation)
      .read()
      .then(({ messages }) =>
        messageIdsIn(text).every((id) => messages.has(id))
          ? this.#rest()
          : this.#startTurn(conversation, text),
      )
      .catch(this.#parts.fail);
  }

  async #startTurn(threadId: string, text: string): Promise<void> {
    this.#threads.starting = this.#threads.status?.state !== "thinking" || this.#threads.starting;
    this.#update();
    const input = [{ type: "text", text, text_elements: [] }];
    await this.#requests.call("turn/start", { threadId, input });
  }

  #rest(): void {
    this.#threads.starting = false;
    this.#update();
  }

  #update(progressed: boolean = false): void {
    const now = this.#threads.status;
    if (now === null || this.#inDoubt) return;
    const { since: _, ...before } = this.#status ?? {};
    if (!progressed && JSON.stringify(before) === JSON.stringify(now)) return;
    this.#status = { ...now, since: Date.now() };
    this.#write(this.#status);
    this.deliver();
  }

  /** A person can go on working with a Codex that has changed. Bestir says that it cannot. */
  #understand(take: () => void): void {
    try {
      take();
    } catch (error) {
      if (!(error instanceof UnknownForm)) throw error;
      this.#inDoubt = true;
      this.#write({ doubt: error.message });
    }
  }

  #write(note: Status | z.infer<typeof Doubt>): void {
    writeWhole(join(this.#parts.folder, STATUS_FILE), note);
  }
}

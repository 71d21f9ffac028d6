import { randomUUID } from "node:crypto";
import { type SlashCommand, slashCommandIn } from "@bestir/core/slash-command";
import { PostedApprovals } from "../../approvals/files.ts";
import { UNASKED_COMMANDS } from "../../briefing.ts";
import { takeLetter } from "../../mailbox.ts";
import {
  type Api,
  type Client,
  type Events,
  type Model,
  OR_THROW,
  type PermissionRequest,
  type Retry,
  type Rule,
} from "./api.ts";
import { type ApprovalReply, type Orders, RESET_KEY, type Status } from "./notes.ts";
import type { Observer } from "./observer.ts";

interface Parts {
  readonly api: Api;
  readonly observer: Observer;
  readonly mailbox: string;
  readonly orders: Orders;
  /** Tells the status afresh. */
  changed(): void;
  complain(error: unknown): void;
}

/** The plugin's part in an opencode that a runner launched: it has a conversation, and gets turns. */
export class Hosted {
  readonly #parts: Parts;
  #conversation: string;
  readonly #approvals: PostedApprovals<string, ApprovalReply>;
  /** The letters that have been handed over, and whose turn opencode has yet to finish. */
  #lettersInTurn = 0;
  /** Other conversations in which a turn has run since this one was taken up. */
  readonly #spokenIn = new Set<string>();

  static async start(parts: Parts): Promise<Hosted> {
    const { api, orders } = parts;
    if (orders.text !== null) await checkChoices(api.client, orders);
    const id = orders.conversation ?? (await api.client.session.create({}, OR_THROW)).data.id;
    api.route.navigate("session", { sessionID: id });
    return new Hosted(parts, id);
  }

  private constructor(parts: Parts, conversation: string) {
    const { observer, orders, api, complain } = parts;
    this.#parts = parts;
    this.#conversation = conversation;
    this.#approvals = new PostedApprovals(parts.mailbox, async (requestID, reply) => {
      await ("answers" in reply
        ? api.client.question.reply({ requestID, ...reply }, OR_THROW)
        : api.client.permission.reply({ requestID, ...reply }, OR_THROW));
    });
    observer.on("session.status", ({ sessionID, status }) => {
      if (status.type === "idle") return;
      if (sessionID !== this.#conversation) this.#spokenIn.add(sessionID);
      else if (this.#lettersInTurn > 0 && isLongWait(status)) {
        yieldToLimit(api.client, sessionID, status).catch(complain);
      }
    });
    observer.on("permission.asked", (request) => {
      if (isOwnCommand(request)) void this.#permit(request);
    });
    if (orders.text !== null) void this.#deliver(orders.text);
  }

  /** Hands on what is in the mailbox, and says how things then stand. */
  advance(): Omit<Status, "since" | "cwd"> {
    const { observer, mailbox } = this.#parts;
    // A person who only looks at another conversation, which may be another session's, moves nothing.
    const { shown } = observer;
    if (shown !== null && this.#spokenIn.has(shown) && this.#isFree()) {
      this.#conversation = shown;
      this.#spokenIn.clear();
    }
    const requests = observer.requestsOf(this.#conversation).map((request) => {
      const isSubagent = request.sessionID !== this.#conversation;
      return [request.id, { ...request, isSubagent, cwd: process.cwd() }] as const;
    });
    this.#approvals.update(new Map(requests));
    // In mid-turn, opencode stores a letter at once and shows it to the model at its next step.
    const letter = this.#activity().state === "awaiting_user" ? null : takeLetter(mailbox);
    if (letter !== null) void this.#deliver(letter);
    return { conversation: this.#conversation, ...this.#activity() };
  }

  #activity(): Pick<Status, "state" | "asking"> {
    const activity = this.#parts.observer.activityOf(this.#conversation);
    return this.#lettersInTurn > 0 && activity.state !== "awaiting_user"
      ? { state: "thinking" }
      : activity;
  }

  #isFree(): boolean {
    const { state } = this.#activity();
    return state === "waiting" || state === "running_background";
  }

  /** If opencode turns it down, the runner sees an agent that went idle without it, and tries again. */
  async #deliver(text: string): Promise<void> {
    const { api, orders, changed, complain } = this.#parts;
    this.#lettersInTurn++;
    await runTurn(api.client, this.#conversation, text, orders).catch(complain);
    this.#lettersInTurn--;
    changed();
  }

  /**
   * Stands in for a rule that allows those commands. opencode takes the last rule that matches, so a
   * real one would also overrule the user's own `deny`. What is denied is never asked about.
   */
  async #permit(request: PermissionRequest): Promise<void> {
    const { api, observer, changed } = this.#parts;
    const { id, sessionID } = request;
    observer.answered(id);
    try {
      const { data: agents } = await api.client.app.agents({}, OR_THROW);
      if (!agents.some(({ permission }) => isAskedFor(request, permission))) {
        await api.client.permission.reply({ requestID: id, reply: "once" }, OR_THROW);
        return;
      }
    } catch {
      // Either it has been answered already, as under `--auto`, or the dialog stays for a person.
    }
    if (api.state.session.permission(sessionID).some((open) => open.id === id)) {
      observer.asked(request, "permission prompt");
      changed();
    }
  }
}

/** Whether opencode is asking about nothing but the `bestir` commands that need no asking. */
export function isOwnCommand({ permission, patterns }: PermissionRequest): boolean {
  const isListed = (command: string): boolean =>
    UNASKED_COMMANDS.some((pattern) => wildcard(pattern).test(command));
  return permission === "bash" && patterns.length > 0 && patterns.every(isListed);
}

/** Whether the user has a rule that names such a command, and so wants to be asked about it. */
export function isAskedFor({ patterns }: PermissionRequest, rules: readonly Rule[]): boolean {
  return rules.some(
    ({ action, pattern }) =>
      action === "ask" &&
      pattern.includes("bestir") &&
      patterns.some((command) => wildcard(pattern).test(command)),
  );
}

/** As opencode reads it: `a *` also matches a bare `a`. */
function wildcard(pattern: string): RegExp {
  const escaped = pattern.replace(/[.+^${}()|[\]\\]/g, "\\$&").replaceAll("?", ".");
  return new RegExp(`^${escaped.replaceAll("*", ".*").replace(/ \.\*$/, "( .*)?")}$`, "s");
}

/** opencode's own back-off stays under this. A longer wait is one that the provider asked for. */
const RETRY_WAIT_MAX_MS = 60_000;

/** Given a name that it does not know, opencode only flashes a message and stays idle. */
async function checkChoices(client: Client, orders: Orders): Promise<void> {
  const { data: agents } = await client.app.agents({}, OR_THROW);
  if (orders.agent !== undefined && !agents.some(({ name }) => name === orders.agent)) {
    throw new Error(`opencode has no agent "${orders.agent}". \`opencode agent list\` names them.`);
  }
  const name = orders.model ?? (await client.config.get({}, OR_THROW)).data.model;
  if (name === undefined) return;
  const { providerID, modelID } = modelNamed(name);
  const { providers } = (await client.config.providers({}, OR_THROW)).data;
  if (providers.some(({ id, models }) => id === providerID && modelID in models)) return;
  throw new Error(`opencode has no model "${name}". \`opencode models\` names them.`);
}

/**
 * Runs a turn with the agent and model of the one before. Left to itself, opencode would take its
 * default agent, and so let a wake write files in a conversation that is only to plan.
 */
async function runTurn(
  client: Client,
  sessionID: string,
  text: string,
  orders: Orders,
): Promise<void> {
  const { agent, model: last } = (await client.session.get({ sessionID }, OR_THROW)).data;
  const chosen = orders.model === undefined ? undefined : modelNamed(orders.model);
  const model = last ? { providerID: last.providerID, modelID: last.id } : chosen;
  const variant = last?.variant === "default" ? undefined : last?.variant;
  const turn = { sessionID, agent: agent ?? orders.agent, variant };
  const command = await knownCommandIn(client, text);
  // A command has to be a message of its own, so the line that names its item goes in before it.
  const parts = [{ type: "text", text: command?.heading ?? text }] as const;
  await client.session.prompt({ ...turn, model, parts, noReply: command !== null }, OR_THROW);
  if (command === null) return;
  const call = { command: command.name, arguments: command.arguments };
  const modelName = model && `${model.providerID}/${model.modelID}`;
  await client.session.command({ ...turn, ...call, model: modelName }, OR_THROW);
}

async function knownCommandIn(client: Client, text: string): Promise<SlashCommand | null> {
  const command = slashCommandIn(text);
  if (command === null) return null;
  const { data: known } = await client.command.list({}, OR_THROW);
  return known.some(({ name }) => name === command.name) ? command : null;
}

function isLongWait(status: Events["session.status"]["status"]): status is Retry {
  return status.type === "retry" && status.next > Date.now() + RETRY_WAIT_MAX_MS;
}

/** Ends a turn that would sleep until a limit lifts, and notes in its record when that is. */
async function yieldToLimit(client: Client, sessionID: string, retry: Retry): Promise<void> {
  const [latest] = (await client.session.messages({ sessionID, limit: 1 }, OR_THROW)).data;
  if (latest === undefined) return;
  const place = { sessionID, messageID: latest.info.id };
  const id = `prt_${randomUUID().replaceAll("-", "")}`;
  const metadata = { [RESET_KEY]: String(retry.next) };
  const error = { name: "APIError", data: { message: retry.message, isRetryable: true, metadata } };
  const time = { created: Date.now() };
  const part = { id, ...place, type: "retry", attempt: retry.attempt, error, time };
  await client.part.update({ ...place, partID: id, part }, OR_THROW);
  await client.session.abort({ sessionID }, OR_THROW);
}

function modelNamed(name: string): Model {
  const [providerID = "", ...rest] = name.split("/");
  return { providerID, modelID: rest.join("/") };
}

import { randomUUID } from "node:crypto";
import { type SlashCommand, slashCommandIn } from "@bestir/core/slash-command";
import { type Client, type Events, type Model, OR_THROW, type Retry } from "./api.ts";
import { type Orders, RESET_KEY } from "./notes.ts";

/** opencode's own back-off stays under this. A longer wait is one that the provider asked for. */
const RETRY_WAIT_MAX_MS = 60_000;

/** Given a name that it does not know, opencode only flashes a message and stays idle. */
export async function checkChoices(client: Client, orders: Orders): Promise<void> {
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
export async function runTurn(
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

export function isLongWait(status: Events["session.status"]["status"]): status is Retry {
  return status.type === "retry" && status.next > Date.now() + RETRY_WAIT_MAX_MS;
}

/** Ends a turn that would sleep until a limit lifts, and notes in its record when that is. */
export async function yieldToLimit(client: Client, sessionID: string, retry: Retry): Promise<void> {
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

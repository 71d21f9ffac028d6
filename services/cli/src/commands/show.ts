// All about one session: show.

import type { Client } from "@bestir/client";
import {
  briefOf,
  describeCost,
  describeDollars,
  describeResult,
  LIST_PRICE_NOTE,
  labelOf,
  oneLine,
  plainText,
  quoteWord,
  spanOf,
  whyCostIsUnknown,
} from "@bestir/core";
import {
  type Cost,
  type CostView,
  type ItemView,
  type MessageView,
  Refusal,
  type SessionDetail,
} from "@bestir/protocol";
import type { Command } from "commander";
import { command, ID } from "../flags.ts";
import { age, type OutputFlags, print, styledState, table } from "../output/print.ts";
import { withClient } from "../with-client.ts";

const LINE_LENGTH_MAX = 400;

export function addShowCommand(program: Command): void {
  command(program, "show", "show one session, or the whole of something that it asked or was told")
    .argument("<id>", `${ID}; or the id of a question, a wake or an item`)
    .option("--brief", "a short page for an agent, which begins with whatever is unknown")
    .action(show);
}

async function show(id: string, flags: OutputFlags & { brief?: boolean }): Promise<void> {
  const shown = await withClient(async (client) => {
    const session = await client.show(id);
    const [unmerged, cost] = await Promise.all([
      client.unmerged({ among: [session] }),
      costOf(client, session),
    ]);
    return { ...session, unmerged: unmerged.length > 0, ...cost };
  });
  const { message } = shown;
  print(
    flags,
    shown,
    message ? () => describeMessage(shown, message) : flags.brief ? briefOf : describe,
  );
}

interface Costed {
  readonly costUsd: number | null;
  readonly cost: Omit<CostView, "costUsd"> | null;
}

/** Services from before an upgrade cannot tell, and the rest is worth showing without it. */
export async function costOf(client: Client, { id }: SessionDetail): Promise<Costed> {
  try {
    const { costUsd, ...cost } = await client.cost(id);
    return { costUsd, cost };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { costUsd: null, cost: null };
  }
}

function describeMessage(
  { name, id }: SessionDetail,
  { kind, from, text, answer, at }: MessageView,
): string {
  const sender = from === null ? "The user" : `Session ${from}`;
  const [opening, closing] = {
    item: [`${sender} gave ${labelOf(name, id)} this`, "It reported:"],
    message: [`${sender} told ${labelOf(name, id)} this`, ""],
    question: [`${labelOf(name, id)} asked this`, "The user answered:"],
    approval: [`${labelOf(name, id)} asked this`, "It was:"],
  }[kind];
  const isOpen = answer === null && (kind === "question" || kind === "approval");
  return [
    `${opening}, ${age(at)} ago:`,
    quoted(text),
    ...(answer === null ? [] : [closing, quoted(answer)]),
    ...(isOpen ? ["It has no answer."] : []),
  ].join("\n");
}

export function quoted(text: string): string {
  return plainText(text).replace(/^/gm, "> ");
}

/** Nothing for work that has used no model. */
function costFacts({ cost }: Costed): [string, string][] {
  const isEmpty = ({ models, costUsd }: Cost): boolean => models.length === 0 && costUsd === 0;
  if (cost === null || isEmpty(cost.tree)) return [];
  const { own, tree } = cost;
  const line = (one: Cost): string => {
    const models = one.models.map((each) =>
      one.models.length > 1 ? `${each.model} ${describeCost(each)}` : each.model,
    );
    return describeCost(one) + (models.length > 0 ? ` (${models.join(", ")})` : "");
  };
  const facts: [string, string][] = isEmpty(own) ? [] : [["cost", line(own)]];
  if (JSON.stringify(own) !== JSON.stringify(tree)) facts.push(["cost of tree", line(tree)]);
  return [
    ...facts,
    ...[LIST_PRICE_NOTE, ...whyCostIsUnknown(tree)].map((note): [string, string] => ["", note]),
  ];
}

export function headline({ name, id, status, outcome }: SessionDetail): string {
  const exit = outcome?.exitCode ? ` (exit code ${outcome.exitCode})` : "";
  return `${labelOf(name, id)}: ${styledState(status)}${exit}`;
}

function describe(session: SessionDetail & Costed & { unmerged: boolean }): string {
  const { agent, args, pid, terminal, outcome, waitingOn, waits, items } = session;
  const facts: [string, string | null][] = [
    ["held up by", session.status === "blocked" ? session.summary : null],
    [
      "waiting on",
      [
        ...waitingOn.map(({ name, id }) => labelOf(name, id)),
        ...waits.map((wait) => wait.description),
      ].join(", ") || (session.checks.length === 0 ? session.awaited : null),
    ],
    ["agent", [agent, ...args.map(quoteWord)].join(" ")],
    ["folder", session.cwd],
    ["branch", session.worktree?.branch ?? null],
    [
      "unmerged",
      session.unmerged
        ? `its work is merged nowhere; \`bestir land ${session.id}\` lands it`
        : null,
    ],
    ["pull request", session.pullRequest?.url ?? null],
    ["landed", session.landed && `${session.landed} on ${session.land}`],
    ["after", session.after.join(", ") || null],
    ["host", session.host],
    ["parent", session.parent],
    ["process", pid === null ? "none" : `pid ${pid} in terminal ${terminal}`],
    ["conversation", session.agentSessionId],
    ...session.checks.map((one): [string, string] => [`check ${one.result}`, describeResult(one)]),
    ["evidence", session.checks.length === 0 ? (outcome?.evidence ?? null) : null],
    ["supersedes", session.supersedes],
    ["superseded by", session.supersededBy],
    ...costFacts(session),
    ["limits", outcome === null ? limitsOf(session) : null],
    ["started", `${age(session.createdAt)} ago`],
  ];
  const lines = facts.flatMap(([name, value]) =>
    value === null ? [] : `  ${name.padEnd(13)} ${oneLine(value, LINE_LENGTH_MAX)}`,
  );
  return [
    [headline(session), ...lines].join("\n"),
    table([["ITEM", "STATE", "PROMPT"], ...items.map(itemRow)]),
    ...(items.length > 1 || items.some(({ prompt }) => (prompt?.length ?? 0) > LINE_LENGTH_MAX)
      ? ["`bestir show ITEM` prints the whole of an item's prompt and report."]
      : []),
    ...(session.warning === null ? [] : [plainText(session.warning).replaceAll("\n", "\n> ")]),
    ...unsettledOutput(session),
    ...(outcome?.text ? [quoted(outcome.text)] : []),
  ].join("\n\n");
}

function limitsOf({ exits, maxTokens, maxCostUsd }: SessionDetail): string {
  return [
    `idle ${spanOf(exits.idleMs)}, blocked ${spanOf(exits.blockedMs)}, lifetime ${spanOf(exits.lifetimeMs)}`,
    `${exits.nudges} nudges, ${exits.revivals} revivals`,
    ...(exits.permissionMs === undefined ? [] : [`permission ${spanOf(exits.permissionMs)}`]),
    ...(maxCostUsd === null ? [] : [describeDollars(maxCostUsd)]),
    ...(maxTokens === null ? [] : [`${maxTokens} tokens`]),
  ].join(", ");
}

/** Once there is an outcome, its own text has the output of what failed. */
function unsettledOutput({ outcome, checks }: SessionDetail): string[] {
  const open = checks.filter(({ result, output }) => result !== "pass" && output !== "");
  if (outcome !== null) return [];
  return open.map((one) => `${describeResult(one)}\n${quoted(one.output)}`);
}

function itemRow({ id, prompt, delivery, outcome }: ItemView): string[] {
  const state = outcome?.kind ?? (delivery === "queued" ? "queued" : "open");
  return [id, state, oneLine(prompt ?? "(none)", LINE_LENGTH_MAX)];
}

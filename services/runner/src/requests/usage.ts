import {
  type ConversationUsage,
  costOfReplies,
  findAdapter,
  type ReplyUsage,
  type UsageReader,
} from "@bestir/agents";
import {
  combineCounts,
  hasSpokenIn,
  isPlan,
  NO_COST,
  NO_TOKENS,
  oneLine,
  type Session,
  sumOfCosts,
  UNREAD_COST,
} from "@bestir/core";
import type { Home } from "@bestir/machine";
import { EFFECTS_PER_PAGE_MAX, messageOf, pageOf, type WakeEffect } from "@bestir/protocol";
import { readPrices, SettingsFile } from "@bestir/settings";
import type { RunnerParts, RunnerReply, RunnerRequest } from "../parts.ts";
import { type Records, recordsOf } from "./records.ts";

const REASON_LENGTH_MAX = 300;
const OTHERS_WAIT_MAX_MS = 500;

type Usage = Pick<RunnerReply<"usage">, "tokens" | "cost"> & { effects: WakeEffect[] };

/** Answers for this host's sessions from their agents' own records. */
export async function usagePages(
  parts: RunnerParts,
  { session, from, others = [] }: RunnerRequest<"usage">,
): Promise<RunnerReply<"usage">> {
  const { replica } = parts;
  const pageFor = async (id: string, start: number): Promise<RunnerReply<"usage">> => {
    const { effects, ...usage } = await usageOf(parts, await replica.find(id)).catch(unknown);
    return { ...usage, ...pageOf(effects, start, EFFECTS_PER_PAGE_MAX) };
  };
  await replica.catchUp();
  const deadline = performance.now() + OTHERS_WAIT_MAX_MS;
  const reply = { ...(await pageFor(session, from)), others: [] as RunnerReply<"usage">[] };
  let room = EFFECTS_PER_PAGE_MAX - reply.rows.length;
  for (const id of others) {
    if (performance.now() > deadline) break;
    const page = await pageFor(id, 0);
    room -= page.rows.length;
    if (room < 0) break;
    reply.others.push(page);
  }
  return reply;
}

async function usageOf(parts: RunnerParts, session: Session | undefined): Promise<Usage> {
  if (session === undefined) throw new Error("its host does not know it");
  const adapter = findAdapter(session.spec.agent);
  const nothing = { cost: NO_COST, effects: [] };
  if (adapter?.usage === "no model" || isPlan(session))
    return { ...nothing, tokens: { is: "none" } };
  if (adapter?.usage === undefined) throw new Error("its agent keeps no record to read");
  if (session.launch === null) return { ...nothing, tokens: { is: "known", ...NO_TOKENS } };
  return read(parts.context.home, session, await recordsOf(parts, session, adapter), adapter.usage);
}

function unknown(error: unknown): Usage {
  const reason = oneLine(messageOf(error), REASON_LENGTH_MAX);
  return { tokens: { is: "unknown", reason }, cost: UNREAD_COST, effects: [] };
}

async function read(
  home: Home,
  session: Session,
  { env, conversations }: Records,
  reader: UsageReader,
): Promise<Usage> {
  const replies = new Map<string, ReplyUsage>();
  const changedBy = new Map<string, boolean>();
  let charges: ConversationUsage["charges"] = [];
  let uncountedTurns = 0;
  for (const conversation of conversations) {
    // Asked before the read, because a receipt is stored only after its row is in the record.
    const mustExist = hasSpokenIn(session, conversation);
    const usage = await reader(env, conversation);
    if (usage === null && mustExist) {
      throw new Error(`the record of conversation ${conversation} is gone or damaged`);
    }
    for (const [id, reply] of usage?.replies ?? [])
      if (!replies.get(id)?.isCharged) replies.set(id, reply);
    for (const [id, changed] of usage?.effects ?? []) changedBy.set(id, changed);
    uncountedTurns += usage?.uncountedTurns ?? 0;
    charges = charges.concat(usage?.charges ?? []);
  }
  const counts = [...replies.values()].reduce(
    (sum, one) => combineCounts(sum, one.tokens),
    NO_TOKENS,
  );
  const effects = [...session.wakes.values()].flatMap(({ id }) => {
    const changed = changedBy.get(id);
    return changed === undefined ? [] : [{ wake: id, changed }];
  });
  let cost = UNREAD_COST;
  try {
    // The file is read afresh, so that a new price needs no restart.
    const { prices } = readPrices(new SettingsFile(home.settings));
    cost = await costOfReplies(replies.values(), charges, prices);
  } catch {
    // A half-made edit of the prices costs only the cost.
  }
  return {
    tokens: { is: "known", ...counts },
    cost: sumOfCosts([{ ...cost, uncountedTurns }]),
    effects,
  };
}

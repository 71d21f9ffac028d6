import {
  type ConversationUsage,
  costOfReplies,
  findAdapter,
  type ReplyUsage,
  type UsageReader,
} from "@bestir/agents";
import type { Replica } from "@bestir/bus";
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
import type { Home, PtyClient } from "@bestir/machine";
import {
  type Cost,
  EFFECTS_PER_PAGE_MAX,
  messageOf,
  pageOf,
  type ReplyOf,
  type RequestOf,
  type RunnerOperations,
  type Tokens,
  type WakeEffect,
} from "@bestir/protocol";
import { readPrices, SettingsFile } from "@bestir/settings";
import { type Records, recordsOf } from "./records.ts";

const REASON_LENGTH_MAX = 300;
const OTHERS_WAIT_MAX_MS = 500;

interface Usage {
  readonly tokens: Tokens;
  readonly cost: Cost;
  readonly effects: WakeEffect[];
}

type Asked = RunnerOperations["usage"];

/** Answers for this host's sessions from their agents' own records. */
export async function usagePages(
  { home, pty, replica }: { home: Home; pty: PtyClient; replica: Replica },
  { session, from, others = [] }: RequestOf<Asked>,
): Promise<ReplyOf<Asked>> {
  const pageFor = async (id: string, start: number): Promise<ReplyOf<Asked>> => {
    const { effects, ...usage } = await usageOf(home, pty, await replica.find(id)).catch(unknown);
    return { ...usage, ...pageOf(effects, start, EFFECTS_PER_PAGE_MAX) };
  };
  await replica.catchUp();
  const deadline = performance.now() + OTHERS_WAIT_MAX_MS;
  const reply = { ...(await pageFor(session, from)), others: [] as ReplyOf<Asked>[] };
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

async function usageOf(home: Home, pty: PtyClient, session: Session | undefined): Promise<Usage> {
  if (session === undefined) throw new Error("its host does not know it");
  const adapter = findAdapter(session.spec.agent);
  const nothing = { cost: NO_COST, effects: [] };
  if (adapter?.usage === "no model" || isPlan(session))
    return { ...nothing, tokens: { is: "none" } };
  if (adapter?.usage === undefined) throw new Error("its agent keeps no record to read");
  if (session.launch === null) return { ...nothing, tokens: { is: "known", ...NO_TOKENS } };
  return read(home, session, await recordsOf(home, pty, session, adapter), adapter.usage);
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
  // A half-made edit of the prices costs only the cost.
  const cost = await costAtTodaysPrices(home, replies.values(), charges).catch(() => UNREAD_COST);
  return {
    tokens: { is: "known", ...counts },
    cost: sumOfCosts([{ ...cost, uncountedTurns }]),
    effects,
  };
}

/** The file is read afresh, so that a new price needs no restart. */
async function costAtTodaysPrices(
  home: Home,
  replies: Iterable<ReplyUsage>,
  charges: ConversationUsage["charges"],
): Promise<Cost> {
  return costOfReplies(replies, charges, readPrices(new SettingsFile(home.settings)).prices);
}

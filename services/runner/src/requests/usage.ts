import { type Adapter, findAdapter, type UsageReader } from "@bestir/agents";
import type { Replica } from "@bestir/bus";
import {
  combineCounts,
  conversationsOf,
  currentLaunch,
  hasSpokenIn,
  isPlan,
  NO_TOKENS,
  oneLine,
  type Session,
} from "@bestir/core";
import { type Environment, type Home, type PtyClient, SessionFiles } from "@bestir/machine";
import {
  EFFECTS_PER_PAGE_MAX,
  type Handlers,
  messageOf,
  pageOf,
  type RunnerOperations,
  type TokenCounts,
  type Tokens,
  type WakeEffect,
} from "@bestir/protocol";

const REASON_LENGTH_MAX = 300;

interface Usage {
  readonly tokens: Tokens;
  readonly effects: WakeEffect[];
}

/** Answers for this host's sessions from their agents' own records. */
export function usageRequests(
  home: Home,
  pty: PtyClient,
  replica: Replica,
): Handlers<Pick<RunnerOperations, "usage">> {
  async function usageOf(session: Session | undefined): Promise<Usage> {
    if (session === undefined) throw new Error("its host does not know it");
    const adapter = findAdapter(session.spec.agent);
    if (adapter?.usage === "no model" || isPlan(session))
      return { tokens: { is: "none" }, effects: [] };
    if (adapter?.usage === undefined) throw new Error("its agent keeps no record to read");
    if (session.launch === null) return { tokens: { is: "known", ...NO_TOKENS }, effects: [] };

    const env = await new SessionFiles(home, session.id).environment();
    if (env === null) throw new Error("its environment, which says where its record is, is gone");
    const live = await liveConversation(session, adapter, env);
    return read(session, new Set([...conversationsOf(session), ...live]), adapter.usage, env);
  }

  /** After a `/clear`, the ledger hears of the new conversation only with the next delivery. */
  async function liveConversation(
    session: Session,
    { conversations }: Adapter,
    env: Environment,
  ): Promise<string[]> {
    const terminal = pty.terminals.get(currentLaunch(session)?.terminal ?? "");
    if (terminal === undefined) return [];
    const folder = home.terminal(terminal.id);
    const agent = await conversations?.observe({ ...terminal, folder, env });
    return agent ? [agent.conversation] : [];
  }

  return {
    async usage({ session, from }) {
      await replica.catchUp();
      const { tokens, effects } = await usageOf(replica.ledger.sessions.get(session)).catch(
        unknown,
      );
      return { tokens, ...pageOf(effects, from, EFFECTS_PER_PAGE_MAX) };
    },
  };
}

function unknown(error: unknown): Usage {
  const reason = oneLine(messageOf(error), REASON_LENGTH_MAX);
  return { tokens: { is: "unknown", reason }, effects: [] };
}

async function read(
  session: Session,
  conversations: ReadonlySet<string>,
  reader: UsageReader,
  env: Environment,
): Promise<Usage> {
  const replies = new Map<string, TokenCounts>();
  const changedBy = new Map<string, boolean>();
  for (const conversation of conversations) {
    // Asked before the read, because a receipt is stored only after its row is in the record.
    const mustExist = hasSpokenIn(session, conversation);
    const usage = await reader(env, conversation);
    if (usage === null && mustExist) {
      throw new Error(`the record of conversation ${conversation} is gone or damaged`);
    }
    for (const [id, counts] of usage?.replies ?? []) replies.set(id, counts);
    for (const [id, changed] of usage?.effects ?? []) changedBy.set(id, changed);
  }
  const counts = [...replies.values()].reduce((sum, one) => combineCounts(sum, one), NO_TOKENS);
  const effects = [...session.wakes.values()].flatMap(({ id }) => {
    const changed = changedBy.get(id);
    return changed === undefined ? [] : [{ wake: id, changed }];
  });
  return { tokens: { is: "known", ...counts }, effects };
}

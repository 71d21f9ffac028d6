// Where a session's own records are, for the requests that read them.
import type { Adapter } from "@bestir/agents";
import { type AgentState, conversationsOf, currentLaunch, type Session } from "@bestir/core";
import { type Environment, SessionFiles } from "@bestir/machine";
import { Refusal } from "@bestir/protocol";
import type { RunnerParts } from "../parts.ts";

export interface Records {
  readonly env: Environment;
  /** Oldest first. */
  readonly conversations: string[];
  /** Null unless it has a process that can be seen. */
  readonly agent: AgentState | null;
}

export async function recordsOf(
  { context: { home }, pty }: RunnerParts,
  session: Session,
  adapter: Adapter,
): Promise<Records> {
  const env = await new SessionFiles(home, session.id).environment();
  if (env === null) throw new Refusal("its environment, which says where its record is, is gone");
  const terminal = pty.terminals.get(currentLaunch(session)?.terminal ?? "");
  const agent =
    (terminal &&
      (await adapter.conversations?.observe({
        ...terminal,
        folder: home.terminal(terminal.id),
        env,
      }))) ??
    null;
  // After a `/clear`, the ledger hears of the new conversation only with the next delivery.
  const conversations = [
    ...new Set([...conversationsOf(session), ...(agent ? [agent.conversation] : [])]),
  ];
  return { env, conversations, agent };
}

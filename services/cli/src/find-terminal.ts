import type { Client } from "@bestir/client";
import { labelOf } from "@bestir/core";
import type { PtyClient } from "@bestir/host";
import { Refusal, type SessionDetail, type TerminalInfo, Unavailable } from "@bestir/protocol";

const LAUNCH_WAIT_MS = 15_000;

/** A live terminal on this host, or the session that has none. */
export type Found = { terminal: TerminalInfo } | { terminal: null; session: SessionDetail };

/** Finds the terminal that an ID stands for, also while the bus is down and agents run on. */
export async function findTerminal(client: Client, pty: PtyClient, id: string): Promise<Found> {
  const exact = pty.terminals.get(id);
  if (exact !== undefined) return { terminal: exact };
  try {
    const launched = ({ status, pid }: SessionDetail): boolean =>
      pid !== null || (status !== "queued" && status !== "starting");
    const session = await client.until(id, launched, LAUNCH_WAIT_MS);
    if (session.host !== (await client.home.hostName())) {
      const label = labelOf(session.name, session.id);
      throw new Refusal(`${label} runs on host ${session.host}. Run this command there.`);
    }
    const terminal = pty.terminals.get(session.terminal ?? "");
    return terminal === undefined ? { terminal: null, session } : { terminal };
  } catch (error) {
    if (!(error instanceof Unavailable)) throw error;
    const [terminal, ...others] = [...pty.terminals.values()].filter(
      ({ session }) => session?.name === id || session?.id.startsWith(id),
    );
    if (terminal === undefined || others.length > 0) throw error;
    return { terminal };
  }
}

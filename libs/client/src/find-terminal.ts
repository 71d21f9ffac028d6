import { labelOf, listOf } from "@bestir/core";
import type { PtyClient } from "@bestir/host";
import { Refusal, type SessionDetail, type TerminalInfo, Unavailable } from "@bestir/protocol";
import type { Client } from "./client.ts";

const LAUNCH_WAIT_MS = 15_000;

/** A live terminal on this host, or the session that has none. */
export type Found = { terminal: TerminalInfo } | { terminal: null; session: SessionDetail };

/** Finds the terminal that an ID stands for, also while the bus is down and agents run on. */
export async function findTerminal(client: Client, pty: PtyClient, id: string): Promise<Found> {
  const here = `${await client.home.hostName()}.`;
  const exact = pty.terminals.get(id.startsWith(here) ? id.slice(here.length) : id);
  if (exact !== undefined) return { terminal: exact };
  const plain = [...pty.terminals.values()].filter(
    (terminal) => terminal.shell !== undefined && id !== "" && terminal.id.startsWith(id),
  );
  if (plain.length > 0) return chooseAmong(client, pty, id, plain);
  try {
    return await findSession(client, pty, id);
  } catch (error) {
    const view = error instanceof Refusal && id !== "" ? await client.terminals.find(id) : null;
    if (view === null) throw error;
    const terminal = view.host === (await client.home.hostName()) && pty.terminals.get(view.id);
    if (terminal) return { terminal };
    throw new Refusal(`Terminal ${view.id} is on host ${view.host}. Run this command there.`);
  }
}

/** A session's name comes before the start of a terminal's id. The start of its id is a tie. */
async function chooseAmong(
  client: Client,
  pty: PtyClient,
  id: string,
  plain: TerminalInfo[],
): Promise<Found> {
  const session = await client.show(id).catch((error: unknown) => {
    if (error instanceof Refusal || error instanceof Unavailable) return null;
    throw error;
  });
  if (session?.name === id) return findSession(client, pty, id);
  const [terminal, ...others] = plain;
  if (terminal !== undefined && others.length === 0 && session === null) return { terminal };
  const names = plain.map((each) => `terminal ${each.id}`);
  if (session !== null) names.unshift(labelOf(session.name, session.id));
  throw new Refusal(`"${id}" could be ${listOf(names)}. Use the whole id.`);
}

async function findSession(client: Client, pty: PtyClient, id: string): Promise<Found> {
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

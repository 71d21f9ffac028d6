import { labelOf, listOf } from "@bestir/core";
import type { PtyClient } from "@bestir/machine";
import {
  Refusal,
  type SessionDetail,
  type TerminalInfo,
  type TerminalPlace,
  Unavailable,
} from "@bestir/protocol";
import type { Client } from "./client.ts";

const LAUNCH_WAIT_MS = 15_000;

/** A terminal on this host, a session here that has none, or where to ask about either. */
export type Found =
  | { is: "here"; pty: PtyClient; terminal: TerminalInfo }
  | { is: "parked"; session: SessionDetail }
  | { is: "elsewhere"; place: TerminalPlace; session: SessionDetail | null };

/** Finds the terminal that an ID stands for. One on this host is found while the bus is down too. */
export async function findTerminal(
  client: Client,
  pty: PtyClient | null,
  id: string,
): Promise<Found> {
  const here = await client.home.hostName();
  if (pty !== null) {
    const exact = pty.terminals.get(id.startsWith(`${here}.`) ? id.slice(here.length + 1) : id);
    if (exact !== undefined) return { is: "here", pty, terminal: exact };
    const plain = [...pty.terminals.values()].filter(
      (terminal) => terminal.shell !== undefined && id !== "" && terminal.id.startsWith(id),
    );
    if (plain.length > 0) return chooseAmong(client, pty, id, plain);
  }
  try {
    return await findSession(client, pty, id);
  } catch (error) {
    const view = error instanceof Refusal && id !== "" ? await client.terminals.find(id) : null;
    if (view === null) throw error;
    const terminal = view.host === here ? pty?.terminals.get(view.id) : undefined;
    if (pty && terminal) return { is: "here", pty, terminal };
    const place = { host: view.host, session: view.session?.id ?? null, terminal: view.id };
    return { is: "elsewhere", place, session: null };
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
  if (terminal !== undefined && others.length === 0 && session === null)
    return { is: "here", pty, terminal };
  const names = plain.map((each) => `terminal ${each.id}`);
  if (session !== null) names.unshift(labelOf(session.name, session.id));
  throw new Refusal(`"${id}" could be ${listOf(names)}. Use the whole id.`);
}

async function findSession(client: Client, pty: PtyClient | null, id: string): Promise<Found> {
  try {
    const launched = ({ status, pid }: SessionDetail): boolean =>
      pid !== null || (status !== "queued" && status !== "starting");
    const session = await client.until(id, launched, LAUNCH_WAIT_MS);
    if (pty === null || session.host !== (await client.home.hostName())) {
      const place = { host: session.host, session: session.id, terminal: session.terminal };
      return { is: "elsewhere", place, session };
    }
    const terminal = pty.terminals.get(session.terminal ?? "");
    return terminal === undefined ? { is: "parked", session } : { is: "here", pty, terminal };
  } catch (error) {
    if (!(error instanceof Unavailable) || pty === null) throw error;
    const [terminal, ...others] = [...pty.terminals.values()].filter(
      ({ session }) => session?.name === id || session?.id.startsWith(id),
    );
    if (terminal === undefined || others.length > 0) throw error;
    return { is: "here", pty, terminal };
  }
}

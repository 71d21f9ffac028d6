import { SessionFiles } from "@bestir/machine";
import type { Handout } from "@bestir/protocol";
import type { ClientParts } from "./parts.ts";
import { pollUntil } from "./poll.ts";

/** Waits for a pull session's turn, and notes its item on this host, for reports to be stamped with. */
export async function pullTurn(
  parts: ClientParts,
  target: string,
  waitMs: number,
  signal?: AbortSignal,
): Promise<Handout> {
  const { desk, home } = parts;
  const caller = await parts.caller();
  const first = await desk.ask("next", { caller, target });
  const again = () => desk.ask("next", { caller, target: first.session }, 0);
  const isNews = ({ delivery, ended }: Handout): boolean => delivery !== null || ended;
  const handout = await pollUntil(first, again, isNews, waitMs, signal);
  const { session, item } = handout;
  if (item !== null) await new SessionFiles(home, session).markItemGiven(item.position, item.id);
  return handout;
}

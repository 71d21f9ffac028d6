import { NAME_LENGTH_MAX, NotFound, Refusal, type Wake } from "@bestir/protocol";
import { hasEnded, nameOf } from "../sessions/session.ts";
import { listOf, oneLine } from "../text.ts";
import type { Ledger } from "./ledger.ts";
import type { Session } from "./state.ts";

/**
 * The session that an id, a name or a unique prefix of an id stands for. Names may repeat: the
 * caller's own children come first, then unfinished sessions, then the most recent.
 */
export function resolveSession(ledger: Ledger, reference: string, caller: string | null): Session {
  const exact = ledger.sessions.get(reference);
  if (exact !== undefined) return exact;
  if (ledger.retired.has(reference)) throw prunedRefusal(reference);

  const all = [...ledger.sessions.values()];
  const named = all.filter((session) => session.spec.name === reference);
  const own = named.filter((session) => caller !== null && session.spec.parent === caller);
  const namesakes = own.length > 0 ? own : named;
  const unfinished = namesakes.filter((session) => !hasEnded(session));
  const matches =
    [unfinished, namesakes.slice(-1)].find((sessions) => sessions.length > 0) ??
    all.filter((session) => session.id.startsWith(reference));

  const [match, ...others] = matches;
  const shown = JSON.stringify(oneLine(reference, NAME_LENGTH_MAX));
  if (match === undefined) throw new NotFound(`No session is ${shown}. \`bestir ls\` lists them.`);
  if (others.length === 0) return match;
  const candidates = listOf(matches.map(nameOf));
  throw new Refusal(`${shown} could be ${candidates}. Use the whole id.`);
}

/** A wake and its session if the reference is a wake's id, or else just the session that it names. */
export function resolveWakeOrSession(
  ledger: Ledger,
  reference: string,
  caller: string | null,
): { session: Session; wake: Wake | null } {
  const wake = ledger.wakes.find(({ id }) => id === reference) ?? null;
  return { session: resolveSession(ledger, wake?.session ?? reference, caller), wake };
}

export function prunedRefusal(id: string): Refusal {
  return new Refusal(
    `Session ${id} had ended, and has been pruned. Start a new one with \`bestir run\`.`,
  );
}

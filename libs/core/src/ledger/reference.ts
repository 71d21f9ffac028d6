import { NAME_LENGTH_MAX, NotFound, Refusal, type Wake } from "@bestir/protocol";
import { hasEnded } from "../sessions/session.ts";
import { labelOf, listOf, oneLine } from "../text.ts";
import type { Ledger } from "./ledger.ts";
import { allRows, type SessionRow } from "./rows.ts";
import type { Session } from "./state.ts";

/**
 * The session that an id, a name or a unique prefix of an id stands for. Like all of these, it throws
 * `NotInMemory` if that session is only in the archive.
 */
export function resolveSession(ledger: Ledger, reference: string, caller: string | null): Session {
  if (ledger.retired.has(reference)) throw prunedRefusal(reference);
  const session =
    sessionCalled(ledger, reference, caller) ??
    soleOf(
      ledger,
      reference,
      allRows(ledger).filter(({ id }) => id.startsWith(reference)),
    );
  if (session !== null) return session;
  throw notFound(reference, `No session is ${shown(reference)}. \`bestir ls\` lists them.`);
}

/**
 * The session with this whole id or name, if there is one. Names may repeat: the caller's own
 * children come first, then unfinished sessions, then the most recent.
 */
export function sessionCalled(ledger: Ledger, name: string, caller: string | null): Session | null {
  const exact = ledger.find(name);
  if (exact !== undefined) return exact;
  const named = allRows(ledger).filter((row) => row.name === name);
  const own = named.filter(({ parent }) => caller !== null && parent === caller);
  const namesakes = own.length > 0 ? own : named;
  const unfinished = namesakes.filter(({ id }) => {
    const session = ledger.sessions.get(id);
    return session !== undefined && !hasEnded(session);
  });
  return soleOf(ledger, name, unfinished.length > 0 ? unfinished : namesakes.slice(-1));
}

function soleOf(ledger: Ledger, reference: string, matches: readonly SessionRow[]): Session | null {
  if (matches.length < 2) return ledger.find(matches[0]?.id ?? "") ?? null;
  const candidates = listOf(matches.map(({ name, id }) => labelOf(name, id)));
  throw new Refusal(`${shown(reference)} could be ${candidates}. Use the whole id.`);
}

function shown(reference: string): string {
  return JSON.stringify(oneLine(reference, NAME_LENGTH_MAX));
}

export function notFound(reference: string, message: string): NotFound {
  return Object.assign(new NotFound(message), { reference });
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

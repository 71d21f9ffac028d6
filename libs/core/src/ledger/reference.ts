import { NAME_LENGTH_MAX, NotFound, Refusal, type Wake } from "@bestir/protocol";
import { hasEnded, nameOf } from "../sessions/session.ts";
import { listOf, oneLine } from "../text.ts";
import type { Ledger } from "./ledger.ts";
import type { Session } from "./state.ts";

/** The session that an id, a name or a unique prefix of an id stands for. */
export function resolveSession(ledger: Ledger, reference: string, caller: string | null): Session {
  if (ledger.retired.has(reference)) throw prunedRefusal(reference);
  const session =
    sessionCalled(ledger, reference, caller) ??
    soleOf(
      reference,
      [...ledger.sessions.values()].filter(({ id }) => id.startsWith(reference)),
    );
  if (session !== null) return session;
  throw new NotFound(`No session is ${shown(reference)}. \`bestir ls\` lists them.`);
}

/**
 * The session with this whole id or name, if there is one. Names may repeat: the caller's own
 * children come first, then unfinished sessions, then the most recent.
 */
export function sessionCalled(ledger: Ledger, name: string, caller: string | null): Session | null {
  const exact = ledger.sessions.get(name);
  if (exact !== undefined) return exact;
  const named = [...ledger.sessions.values()].filter((session) => session.spec.name === name);
  const own = named.filter((session) => caller !== null && session.spec.parent === caller);
  const namesakes = own.length > 0 ? own : named;
  const unfinished = namesakes.filter((session) => !hasEnded(session));
  return soleOf(name, unfinished.length > 0 ? unfinished : namesakes.slice(-1));
}

function soleOf(reference: string, matches: readonly Session[]): Session | null {
  if (matches.length < 2) return matches[0] ?? null;
  const candidates = listOf(matches.map(nameOf));
  throw new Refusal(`${shown(reference)} could be ${candidates}. Use the whole id.`);
}

function shown(reference: string): string {
  return JSON.stringify(oneLine(reference, NAME_LENGTH_MAX));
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

import type { SessionFacts, Wake, WakeFacts } from "@bestir/protocol";
import type { Ledger } from "../ledger/ledger.ts";
import { rowsUpFrom } from "../ledger/rows.ts";
import type { Session } from "../ledger/state.ts";
import { wakeView } from "../views/sessions.ts";

/** The turns that Bestir itself causes are known by the ids of their messages. */
const GATE_MESSAGE = /^(gate|challenge)-/;
const NUDGE_MESSAGE = /^(resume|stall|unanswered|reset)-/;

export function sessionFacts(session: Session): SessionFacts {
  // An attempt that missed never reached the model, so it was no turn.
  const turnsWith = (message: RegExp): number =>
    session.attempts.filter(
      ({ entry, result }) =>
        result?.type === "receipt" && entry.messages.some((id) => message.test(id)),
    ).length;
  const { id, host, spec } = session;
  const turns = { gateTurns: turnsWith(GATE_MESSAGE), nudges: turnsWith(NUDGE_MESSAGE) };
  return { id, name: spec.name, parent: spec.parent, host, agent: spec.agent, ...turns };
}

export function wakeFacts(ledger: Ledger, session: Session, wake: Wake): WakeFacts {
  const { id, about, kind, state, via, reason } = wakeView(session, wake);
  const result = session.deliveries.get(id)?.attempt?.result;
  // The two times may be from the clocks of two hosts.
  const latencyMs =
    result?.type === "receipt" ? Math.max(result.at - reportedAt(ledger, wake), 0) : null;
  const suppressedRelay = kind === "pending" && wake.suppressed !== null;
  return { id, session: session.id, about, kind, state, via, reason, suppressedRelay, latencyMs };
}

/** When the report behind a wake was made, or if there is none, when its outcome was decided. */
function reportedAt(ledger: Ledger, wake: Wake): number {
  for (const { id, reports, outcome } of ledger.sessions.get(wake.about.id)?.items ?? []) {
    const ended = id === wake.source ? outcome : null;
    const cause = reports.find((report) => report.id === (ended?.cause ?? wake.source)) ?? ended;
    if (cause !== null) return cause.at;
  }
  return wake.at;
}

/** Whether a session is `root` or below it. With no root, every session is. */
export function isWithin(ledger: Ledger, session: string, root: string | null): boolean {
  return root === null || rowsUpFrom(ledger, session).some(({ id }) => id === root);
}

/** Every conversation that the ledger connects with a session. `/clear` begins a new one. */
export function conversationsOf({ attempts, conversation }: Session): string[] {
  const named = attempts.flatMap(({ entry, result }) => [
    entry.conversation,
    result?.type === "receipt" ? result.conversation : null,
  ]);
  return [...new Set([...named, conversation])].filter((id) => id !== null);
}

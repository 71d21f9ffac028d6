import {
  type Exits,
  type Grant,
  isAboutChild,
  parseCheck,
  Refusal,
  type RouterRequest,
  type Terms,
} from "@bestir/protocol";
import type { Ledger } from "../ledger/ledger.ts";
import { resolveSession } from "../ledger/reference.ts";
import { allRows, type SessionRow } from "../ledger/rows.ts";
import { broughtConversation, type Session } from "../ledger/state.ts";
import { labelOf } from "../text.ts";
import { hasEnded, hasProcesses, lineageOf, nameOf } from "./session.ts";

/** The host's exits, but for those that were asked for. A timeout for approvals holds for a whole tree. */
export function exitsFor(asked: Terms["exits"], hosts: Exits, parent: Session | null): Exits {
  const given = Object.entries(asked ?? {}).filter(([, value]) => value !== undefined);
  const permissionMs = parent?.spec.exits.permissionMs ?? hosts.permissionMs;
  return { ...hosts, permissionMs, ...Object.fromEntries(given) };
}

/** Refuses a check that the session's grant would keep it from ever meeting. */
export function refuseUnmeetable(checks: readonly string[], grant: Grant): void {
  const mayDispatch = grant.depth > 0 && grant.children > 0 && grant.sessions > 0;
  const kind = parseCheck(checks.find(isAboutChild) ?? "")?.kind;
  if (mayDispatch || kind === undefined) return;
  throw new Refusal(
    `The ${kind}: check is about a child, and this session may have none. Use 'cmd:COMMAND'.`,
  );
}

/** The session that a new one is to take the place of. Its parent is to be the new one's. */
export function predecessorFor(
  ledger: Ledger,
  {
    supersedes,
    parent,
    caller,
  }: Pick<RouterRequest<"dispatch">, "supersedes" | "parent" | "caller">,
): Session | null {
  if (supersedes === undefined) return null;
  const old = resolveSession(ledger, supersedes, caller);
  const above = lineageOf(old).slice(1);
  if (caller !== null && !above.some(({ id }) => id === caller)) {
    throw new Refusal(`${nameOf(old)} is not below this session. Leave --supersedes out.`);
  }
  if (old.successor !== null) {
    throw new Refusal(
      `${nameOf(old)} has been superseded by ${nameOf(old.successor)}. Supersede that instead.`,
    );
  }
  if (parent !== null && resolveSession(ledger, parent, caller).id !== old.spec.parent) {
    throw new Refusal(
      `A session takes the parent of the one that it supersedes. Leave --parent out.`,
    );
  }
  return old;
}

/** Refuses to give one conversation a second owner. */
export function refuseAdoption(ledger: Ledger, conversation: string, caller: string | null): void {
  if (caller !== null)
    throw new Refusal(
      "Only a person can take over a conversation. Start a new one with `bestir run`.",
    );
  const owner = [...ledger.sessions.values()].find(
    (session) =>
      session.conversation === conversation && (!hasEnded(session) || hasProcesses(session)),
  );
  if (owner === undefined) return;
  throw new Refusal(
    `That conversation belongs to ${nameOf(owner)}. Use \`bestir send ${owner.id}\`.`,
  );
}

/** Refuses to resume a conversation that another session has since adopted. */
export function refuseIfAdopted(ledger: Ledger, session: Session): void {
  const { conversation, first } = session;
  const broughtBy = ({ id }: SessionRow): string | null | undefined => {
    const later = ledger.sessions.get(id);
    return later ? broughtConversation(later.spec) : ledger.archived.get(id)?.row.brought;
  };
  if (conversation === null) return;
  const heir = allRows(ledger).find(
    (later) => later.seq > first.dispatch.seq && broughtBy(later) === conversation,
  );
  if (heir === undefined) return;
  throw new Refusal(
    `Its conversation has been adopted as ${labelOf(heir.name, heir.id)}. Use \`bestir send ${heir.id}\`.`,
  );
}

import { ALL_HOSTS, changeOperations, HALT_KEY, Refusal } from "@bestir/protocol";
import type { Ledger } from "../ledger/ledger.ts";
import { resolveSession } from "../ledger/reference.ts";
import type { Session } from "../ledger/state.ts";
import { resolveQuestion } from "../sessions/questions.ts";
import { lineageOf, nameOf } from "../sessions/session.ts";
import { resolveDismissal } from "../views/inbox.ts";
import { covers } from "./placement.ts";

/** A joined host that asks something, as the server vouches for it. */
export interface Visitor {
  readonly host: string;
  readonly allow: readonly string[];
  /** Makes of an id that the host has chosen one that only this host can come by. */
  ownId(id: string): string;
}

/** A request as it may go on, and what the visitor may see of its reply. */
export interface Clearance {
  readonly request: unknown;
  screen(reply: unknown): unknown;
}

type Fields = Record<string, unknown>;

interface Rule {
  /** Fields that name a session, which must be within reach. Each goes on as that session's id. */
  readonly sessions?: readonly string[];
  /** Gives the fields to change, or refuses. */
  check?(request: Fields, reach: Reach): Fields | undefined;
  screen?(reply: unknown, reach: Reach): unknown;
}

/** What a visitor may see and act on: the hosts that it has, and all that lies below its sessions. */
class Reach {
  readonly host: string;
  readonly hosts: readonly string[];
  readonly ledger: Ledger;
  readonly ownId: Visitor["ownId"];

  constructor(ledger: Ledger, { host, allow, ownId }: Visitor) {
    this.ownId = ownId;
    this.host = host;
    this.hosts = [host, ...allow];
    this.ledger = ledger;
  }

  hasHost(host: unknown): boolean {
    return covers(this.hosts, String(host));
  }

  hasSession(id: unknown): boolean {
    const session = this.ledger.sessions.get(String(id));
    if (session === undefined) return false;
    const isOwn = ({ host }: Session): boolean => host === this.host;
    return this.hasHost(session.host) || lineageOf(session).some(isOwn);
  }

  requireHost(host: unknown): undefined {
    if (this.hasHost(host)) return;
    const shown = JSON.stringify(host);
    throw new Refusal(
      `Host ${this.host} has no grant for host ${shown}. ${this.remedy(String(host))}`,
    );
  }

  requireOwn(id: unknown): undefined {
    if (this.ledger.sessions.get(String(id))?.host === this.host) return;
    throw new Refusal(
      `Host ${this.host} can speak only for its own sessions. Check BESTIR_SESSION.`,
    );
  }

  /** The id that a reference to a session or a wake stands for. */
  resolve(reference: string, caller: string | null): string {
    const wake = this.ledger.wakes.find(({ id }) => id === reference);
    const session = resolveSession(this.ledger, wake?.session ?? reference, caller);
    if (this.hasSession(session.id)) return wake?.id ?? session.id;
    throw new Refusal(
      `${nameOf(session)} is on host ${session.host}, for which host ${this.host} has no grant. ${this.remedy(session.host)}`,
    );
  }

  remedy(host: string): string {
    return `At the centre, \`bestir host set ${this.host} --allow-host ${host}\` gives one.`;
  }
}

const fieldsOf = (value: unknown): Fields =>
  typeof value === "object" && value !== null ? (value as Fields) : {};

/** Keeps some of the rows of a list, or of a page of one. */
function rows(keep: (row: Fields, reach: Reach) => boolean): Rule {
  return {
    screen(reply, reach) {
      const kept = (all: unknown) => (all as Fields[]).filter((row) => keep(row, reach));
      return Array.isArray(reply)
        ? kept(reply)
        : { ...fieldsOf(reply), rows: kept(fieldsOf(reply).rows) };
    },
  };
}

/**
 * Ids follow from keys, which can be guessed or chosen alike. So a host's new sessions get ids of its
 * own, and it can neither take another's key first nor be answered with another's session.
 */
function idsFor({ id, item }: Fields, reach: Reach): Fields {
  if (typeof id !== "string" || typeof item !== "string") return {};
  const { sessions, retired } = reach.ledger;
  const own = reach.ownId(id);
  const isRepeat = sessions.has(own) || retired.has(own);
  // A key that was used under its plain id, as the centre's are, stays used.
  if (!isRepeat && (reach.hasSession(id) || retired.has(id))) return {};
  return { id: own, item: reach.ownId(item) };
}

const TARGET: Rule = { sessions: ["target"] };
const ON_HOST: Rule = { check: ({ host }, reach) => reach.requireHost(host) };
const VIEW: Rule = {
  check({ host, session }, reach) {
    if (typeof session !== "string") return reach.requireHost(host);
    const id = reach.resolve(session, null);
    return { session: id, host: reach.ledger.sessions.get(id)?.host };
  },
};

/** An operation that is not here needs a grant for all hosts, so a new one starts out closed. */
const RULES: Readonly<Record<string, Rule>> = {
  dispatch: {
    sessions: ["parent", "supersedes"],
    check: (request, reach) => ({ ...idsFor(request, reach), among: reach.hosts }),
    // A repeat is answered with its session, even if the grant for that has since been taken back.
    screen: (reply, reach) =>
      reach.hasSession(fieldsOf(reply).id) ? reply : { ...fieldsOf(reply), branch: undefined },
  },
  send: { sessions: ["to"] },
  report: { check: ({ session }, reach) => reach.requireOwn(session) },
  await: {
    check({ session, on }, reach) {
      reach.requireOwn(session);
      const { target } = fieldsOf(on);
      if (typeof target !== "string") return;
      return { on: { ...fieldsOf(on), target: reach.resolve(target, String(session)) } };
    },
  },
  ask: { check: ({ session }, reach) => reach.requireOwn(session) },
  answer: {
    check({ target }, reach) {
      const { session, wait } = resolveQuestion(reach.ledger, String(target));
      reach.resolve(session.id, null);
      return { target: wait.entry.id };
    },
  },
  dismiss: {
    check({ target }, reach) {
      reach.resolve(resolveDismissal(reach.ledger, String(target)).session.id, null);
      return {};
    },
  },
  inbox: rows(({ session }, reach) => reach.hasSession(fieldsOf(session).id)),
  halt: { check: ({ mode }, reach) => (mode === null ? undefined : requireAll("halt", reach)) },
  abort: TARGET,
  retry: TARGET,
  next: TARGET,
  ack: TARGET,
  why: TARGET,
  show: TARGET,
  checkout: TARGET,
  list: rows(({ id }, reach) => reach.hasSession(id)),
  wakes: { ...TARGET, ...rows(({ session }, reach) => reach.hasSession(session)) },
  "set-aside": rows(({ subject }, reach) => reach.hasHost(String(subject).split(".")[1])),
  "stats-wakes": rows(({ session }, reach) => reach.hasSession(session)),
  "stats-sessions": rows(({ id }, reach) => reach.hasSession(id)),
  "stats-usage": { sessions: ["session"] },
  terminals: rows(({ host }, reach) => reach.hasHost(host)),
  terminal: { screen: (view, reach) => (reach.hasHost(fieldsOf(view).host) ? view : null) },
  "terminal-order": ON_HOST,
  screen: VIEW,
  attach: VIEW,
  viewer: VIEW,
  changes: {
    screen(reply, reach) {
      const { cursor, changed } = changeOperations.changes.reply.parse(reply);
      const isSeen = (key: string): boolean =>
        key.includes(".") ? reach.hasHost(key.split(".")[0]) : reach.hasSession(key);
      return {
        cursor,
        changed: changed && {
          sessions: changed.sessions.filter(isSeen),
          terminals: changed.terminals.filter(isSeen),
          controls: changed.controls.filter((key) => key === HALT_KEY || reach.hasHost(ALL_HOSTS)),
          needs: Object.fromEntries(Object.entries(changed.needs).filter(([key]) => isSeen(key))),
        },
      };
    },
  },
  "host-list": rows(({ name }, reach) => reach.hasHost(name)),
};

function requireAll(operation: string, reach: Reach): undefined {
  if (reach.hasHost(ALL_HOSTS)) return;
  throw new Refusal(
    `"${operation}" bears on the whole fleet, and host ${reach.host} has no grant for that. ${reach.remedy(ALL_HOSTS)}`,
  );
}

/** Decides on a joined host's request to the wake-router. Throws a `Refusal` for one that is not its to make. */
export function clearanceFor(
  ledger: Ledger,
  visitor: Visitor,
  operation: string,
  request: unknown,
): Clearance {
  const reach = new Reach(ledger, visitor);
  const rule = Object.hasOwn(RULES, operation) ? RULES[operation] : undefined;
  if (rule === undefined && operation.startsWith("host-")) {
    throw new Refusal("A joined host cannot add, change or remove hosts. Run this at the centre.");
  }
  if (rule === undefined) requireAll(operation, reach);

  const fields = { ...fieldsOf(request) };
  const caller = typeof fields.caller === "string" ? fields.caller : null;
  if (caller !== null) reach.requireOwn(caller);
  for (const name of rule?.sessions ?? []) {
    const reference = fields[name];
    if (typeof reference === "string") fields[name] = reach.resolve(reference, caller);
  }
  return {
    request: { ...fields, ...rule?.check?.(fields, reach) },
    screen: (reply) => (rule?.screen ? rule.screen(reply, reach) : reply),
  };
}

import {
  ALL_HOSTS,
  HALT_KEY,
  type JoinedHostRule,
  type Operations,
  operations,
  Refusal,
  type RouterOperation,
  routerOperation,
} from "@bestir/protocol";
import { resolveReview } from "../landing/review.ts";
import type { Ledger } from "../ledger/ledger.ts";
import { resolveWakeOrSession } from "../ledger/reference.ts";
import { allRows, rowsUpFrom } from "../ledger/rows.ts";
import { isInChargeOf } from "../limits/grants.ts";
import { resolveApproval } from "../sessions/approvals.ts";
import { resolveSessionOrMessage } from "../sessions/messages.ts";
import { resolveQuestion } from "../sessions/questions.ts";
import { nameOf } from "../sessions/session.ts";
import { resolveDismissal } from "../views/inbox.ts";
import { covers } from "./placement.ts";

/** A joined host that asks something, as the server vouches for it. */
export interface JoinedHost {
  readonly host: string;
  readonly allow: readonly string[];
  /** Turns an id that the host has chosen into one that no other host can arrive at. */
  ownId(id: string): string;
}

/** A request as it may go on, and the way to cut its reply down to what the host may see. */
export interface ConfinedRequest {
  readonly request: unknown;
  filter(reply: unknown): unknown;
}

type Fields = Record<string, unknown>;

/** What a declaration's `joinedHosts` cannot say in words. */
interface Rule {
  /** Gives the fields to change, or refuses. */
  check?(request: Fields, scope: Scope): Fields | undefined;
  filter?(reply: unknown, scope: Scope): unknown;
}

type NameWithRule = {
  [Name in keyof Operations]: Operations[Name] extends { joinedHosts: { inCode: true } }
    ? Name
    : never;
}[keyof Operations];

/** What a joined host may see and act on: its granted hosts, and all that lies below its sessions. */
class Scope {
  readonly host: string;
  readonly hosts: readonly string[];
  readonly ledger: Ledger;
  readonly ownId: JoinedHost["ownId"];

  constructor(ledger: Ledger, { host, allow, ownId }: JoinedHost) {
    this.ownId = ownId;
    this.host = host;
    this.hosts = [host, ...allow];
    this.ledger = ledger;
  }

  hasHost(host: unknown): boolean {
    return covers(this.hosts, String(host));
  }

  hasSession(id: unknown): boolean {
    const [session, ...above] = rowsUpFrom(this.ledger, String(id));
    if (session === undefined) return false;
    return this.hasHost(session.host) || above.some(({ host }) => host === this.host);
  }

  requireHost(host: unknown): undefined {
    if (this.hasHost(host)) return;
    const shown = JSON.stringify(host);
    throw new Refusal(
      `Host ${this.host} has no grant for host ${shown}. ${this.remedy(String(host))}`,
    );
  }

  requireOwn(id: unknown): undefined {
    if (rowsUpFrom(this.ledger, String(id))[0]?.host === this.host) return;
    throw new Refusal(
      `Host ${this.host} can speak only for its own sessions. Check BESTIR_SESSION.`,
    );
  }

  /** The id that a reference to a session or a wake stands for. */
  resolve(reference: string, caller: string | null): string {
    const wake = this.ledger.wakes.find(({ id }) => id === reference);
    const { session, message } = resolveSessionOrMessage(
      this.ledger,
      wake?.session ?? reference,
      caller,
    );
    if (this.hasSession(session.id)) return wake?.id ?? message?.id ?? session.id;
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
function keepRows(reply: unknown, keep: (row: unknown) => boolean): unknown {
  if (Array.isArray(reply)) return reply.filter(keep);
  return { ...fieldsOf(reply), rows: keepRows(fieldsOf(reply).rows ?? [], keep) };
}

function maySee(row: unknown, by: NonNullable<JoinedHostRule["rows"]>, scope: Scope): boolean {
  const at = (path: string): unknown =>
    path.split(".").reduce((value, key) => fieldsOf(value)[key], row);
  return "host" in by ? scope.hasHost(at(by.host)) : scope.hasSession(at(by.session));
}

/**
 * Ids follow from keys, which can be guessed or chosen alike. So a host's new sessions get ids of its
 * own, and it can neither take another's key first nor be answered with another's session.
 */
function idsFor({ id, item }: Fields, scope: Scope): Fields {
  if (typeof id !== "string" || typeof item !== "string") return {};
  const { ledger } = scope;
  const own = scope.ownId(id);
  // A key that was used under its plain id, as the centre's are, stays used.
  if (!ledger.knows(own) && (scope.hasSession(id) || ledger.retired.has(id))) return {};
  return { id: own, item: scope.ownId(item) };
}

const VIEW: Rule = {
  check({ host, session }, scope) {
    if (typeof session !== "string") return scope.requireHost(host);
    const id = scope.resolve(session, null);
    return { session: id, host: scope.ledger.sessions.get(id)?.host };
  },
};

const RULES: Readonly<Record<NameWithRule, Rule>> = {
  dispatch: {
    check: (request, scope) => ({ ...idsFor(request, scope), among: scope.hosts }),
    // A repeat is answered with its session, even if the grant for that has since been taken back.
    filter: (reply, scope) =>
      scope.hasSession(fieldsOf(reply).id) ? reply : { ...fieldsOf(reply), branch: undefined },
  },
  plan: {
    check(request, scope) {
      const tasks = operations.plan.request.safeParse(request).data?.tasks ?? [];
      const own = new Set(tasks.map(({ name }) => name));
      const isSession = (name: string): boolean =>
        allRows(scope.ledger).some((row) => row.id === name || row.name === name);
      for (const name of new Set(tasks.flatMap(({ after }) => after))) {
        if (!own.has(name) && isSession(name)) scope.resolve(name, null);
      }
      return { id: scope.ownId(String(request.id)), among: scope.hosts };
    },
  },
  // The number of old trees would be the whole fleet's, so none is left out.
  list: { check: () => ({ since: undefined }) },
  await: {
    check({ session, on }, scope) {
      const { target } = fieldsOf(on);
      if (typeof target !== "string") return;
      return { on: { ...fieldsOf(on), target: scope.resolve(target, String(session)) } };
    },
  },
  answer: {
    check({ target, id }, scope) {
      const part = resolveApproval(scope.ledger, String(target), String(id));
      if (part !== null) {
        scope.resolve(part.session.id, null);
        return { target: part.id };
      }
      const review = resolveReview(scope.ledger, String(target));
      if (review !== null) return void scope.resolve(review.session.id, null);
      const { session, wait } = resolveQuestion(scope.ledger, String(target));
      scope.resolve(session.id, null);
      return { target: wait.entry.id };
    },
  },
  dismiss: {
    check({ target }, scope) {
      scope.resolve(resolveDismissal(scope.ledger, String(target)).session.id, null);
      return {};
    },
  },
  halt: { check: ({ mode }, scope) => (mode === null ? undefined : requireAll("halt", scope)) },
  "set-aside": {
    filter: (reply, scope) =>
      keepRows(reply, (row) => scope.hasHost(String(fieldsOf(row).subject).split(".")[1])),
  },
  terminal: { filter: (view, scope) => (scope.hasHost(fieldsOf(view).host) ? view : null) },
  screen: VIEW,
  attach: VIEW,
  viewer: VIEW,
  changes: {
    filter(reply, scope) {
      const { cursor, changed } = operations.changes.reply.parse(reply);
      const isSeen = (key: string): boolean =>
        key.includes(".") ? scope.hasHost(key.split(".")[0]) : scope.hasSession(key);
      return {
        cursor,
        changed: changed && {
          sessions: changed.sessions.filter(isSeen),
          terminals: changed.terminals.filter(isSeen),
          controls: changed.controls.filter((key) => key === HALT_KEY || scope.hasHost(ALL_HOSTS)),
          needs: Object.fromEntries(Object.entries(changed.needs).filter(([key]) => isSeen(key))),
        },
      };
    },
  },
};

function requireAll(operation: string, scope: Scope): undefined {
  if (scope.hasHost(ALL_HOSTS)) return;
  throw new Refusal(
    `"${operation}" bears on the whole fleet, and host ${scope.host} has no grant for that. ${scope.remedy(ALL_HOSTS)}`,
  );
}

/** Decides on a joined host's request to the wake-router. Throws a `Refusal` for one that is not its to make. */
export function confine(
  ledger: Ledger,
  joined: JoinedHost,
  name: string,
  request: unknown,
): ConfinedRequest {
  const scope = new Scope(ledger, joined);
  // One that is not declared here may be known to a newer wake-router.
  const access = routerOperation(name)?.joinedHosts ?? "if-granted-all-hosts";
  if (access === "never") {
    throw new Refusal(`A joined host cannot ask for "${name}". Run this at the centre.`);
  }
  if (access === "if-granted-all-hosts") requireAll(name, scope);
  const {
    sessions = [],
    ownSession,
    host,
    rows,
    inCode,
  } = typeof access === "string" ? {} : access;
  const rule = inCode ? RULES[name as NameWithRule] : {};

  const fields = { ...fieldsOf(request) };
  const caller = typeof fields.caller === "string" ? fields.caller : null;
  if (caller !== null) scope.requireOwn(caller);
  if (ownSession !== undefined) scope.requireOwn(fields[ownSession]);
  if (host !== undefined) scope.requireHost(fields[host]);
  for (const field of sessions) {
    const reference = fields[field];
    if (typeof reference === "string") fields[field] = scope.resolve(reference, caller);
    if (Array.isArray(reference))
      fields[field] = reference.map((one) => scope.resolve(String(one), caller));
  }
  return {
    request: { ...fields, ...rule.check?.(fields, scope) },
    filter(reply) {
      const kept = rows ? keepRows(reply, (row) => maySee(row, rows, scope)) : reply;
      return rule.filter ? rule.filter(kept, scope) : kept;
    },
  };
}

/** Refuses a caller that the operation is not for. A request that names no caller is no person's. */
export function refuseCaller(
  ledger: Ledger,
  name: string,
  operation: RouterOperation,
  request: Fields,
): void {
  const { callers, refusal } = operation;
  const { caller, target } = request;
  if (callers === "anyone" || callers === "session" || caller === null) return;
  if (callers === "person") {
    throw new Refusal(refusal ?? `Only a person may ${name}. Ask the user to run this.`);
  }
  const { session } = resolveWakeOrSession(ledger, String(target), String(caller));
  if (isInChargeOf(String(caller), session)) return;
  throw new Refusal(
    refusal ?? `${nameOf(session)} is not below this session. Ask a person to ${name} it.`,
  );
}

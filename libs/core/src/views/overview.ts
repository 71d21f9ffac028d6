import {
  bucketKey,
  type Checkout,
  type SessionStatus,
  type SessionView,
  type TerminalView,
} from "@bestir/protocol";
import { describeGit, describeRunning, isAtDialog } from "../awareness/words.ts";

/** The most urgent first. */
export const URGENCIES = ["attention", "working", "waiting", "ended"] as const;
export type Urgency = (typeof URGENCIES)[number];

const URGENCY_OF: Record<SessionStatus, Urgency> = {
  blocked: "attention",
  unknown: "attention",
  queued: "working",
  starting: "working",
  working: "working",
  waiting: "waiting",
  idle: "waiting",
  done: "ended",
  failed: "ended",
  aborted: "ended",
  skipped: "ended",
  superseded: "ended",
};

/** A session with its terminal if it has one, or a plain terminal. */
export type Member = {
  /** A session's id, or a terminal's host and id. */
  readonly key: string;
  readonly urgency: Urgency;
  readonly activeAt: number | null;
  readonly checkout: Checkout | null;
} & (
  | { readonly session: SessionView; readonly terminal: TerminalView | null }
  | { readonly session: null; readonly terminal: TerminalView }
);

export interface OverviewRow {
  readonly member: Member;
  readonly depth: number;
  /** Its place among its siblings, from 0, and how many they are. */
  readonly place: number;
  readonly siblings: number;
  /** How many rows hang below it, shown or folded away. */
  readonly descendants: number;
  /** How many of those need attention. */
  readonly needing: number;
  /** False for a row that is there only as the ancestor of one that was asked for. */
  readonly wanted: boolean;
}

interface OverviewOptions {
  readonly wants: (member: Member) => boolean;
  readonly isFolded: (member: Member) => boolean;
  /** Members that have a number here keep that order. The rest come after them. */
  readonly heldOrder?: ReadonlyMap<string, number>;
}

export function isEndedStatus(status: SessionStatus): boolean {
  return URGENCY_OF[status] === "ended";
}

/**
 * Whether the session's folder should be asked for its branch. Once a session
 * has ended, other work may have moved the folder on, unless it is the session's own worktree.
 */
export function lacksCheckout({ terminal, status, worktreeBranch }: SessionView): boolean {
  return terminal === null && (worktreeBranch !== null || !isEndedStatus(status));
}

/** `needing` has the ids of those with an entry in the inbox. `folderOf` gives what a folder said. */
export function membersOf(
  sessions: readonly SessionView[],
  terminals: readonly TerminalView[],
  needing: ReadonlySet<string>,
  folderOf: (session: SessionView) => Checkout | null,
): Member[] {
  const byKey = new Map(terminals.map((view) => [bucketKey(view.host, view.id), view]));
  const ofSessions = sessions.map((session): Member => {
    const terminal = byKey.get(bucketKey(session.host, session.terminal ?? "")) ?? null;
    const { id, status, createdAt, lastActivityAt } = session;
    const activeAt = Math.max(createdAt, lastActivityAt, terminal?.memory.lastActivityAt ?? 0);
    const urgency = needing.has(id) ? "attention" : URGENCY_OF[status];
    const checkout = terminal ? checkoutOf(terminal) : withoutTerminal(session, folderOf);
    return { key: id, session, terminal, urgency, activeAt, checkout };
  });
  const plain = [...byKey].flatMap(([key, terminal]): Member[] => {
    if (terminal.session !== null) return [];
    const [urgency, activeAt] = [urgencyOfTerminal(terminal), terminal.memory.lastActivityAt];
    return [{ key, session: null, terminal, urgency, activeAt, checkout: checkoutOf(terminal) }];
  });
  return [...ofSessions, ...plain];
}

function checkoutOf({ snapshot: { git, gitError, pr } }: TerminalView): Checkout {
  return { branch: git?.branch ?? (git || gitError ? describeGit(git, gitError) : null), pr };
}

/** A worktree's branch is known before its folder is made, and after that has been cleaned up. */
function withoutTerminal(
  session: SessionView,
  folderOf: (session: SessionView) => Checkout | null,
): Checkout | null {
  if (!lacksCheckout(session)) return null;
  const { branch = null, pr = { kind: "pending" } } = folderOf(session) ?? {};
  return { branch: branch ?? session.worktreeBranch, pr };
}

function urgencyOfTerminal(terminal: TerminalView): Urgency {
  if (terminal.state === "unknown" || isAtDialog(terminal)) return "attention";
  if (terminal.state !== "active") return "ended";
  const state = terminal.snapshot.agent?.state;
  return state === "thinking" || state === "tool_use" ? "working" : "waiting";
}

/** A test for the members that have every word of `search` somewhere, in any case. */
export function searchFor(search: string): (member: Member) => boolean {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  return (member) => {
    const text = words.length === 0 ? "" : searchedText(member).toLowerCase();
    return words.every((word) => text.includes(word));
  };
}

/** The row that a search is most likely for. A parent often matches too, by waiting for its child. */
export function bestMatch(rows: readonly OverviewRow[], search: string): Member | undefined {
  const words = search.trim().toLowerCase();
  const found = rows.filter(({ wanted }) => wanted).map(({ member }) => member);
  const nameOf = ({ session, key }: Member): string => (session?.name ?? key).toLowerCase();
  return (
    found.find((member) => nameOf(member) === words) ??
    found.find((member) => nameOf(member).includes(words)) ??
    found[0]
  );
}

/** How many sessions below this one, at any depth, have not ended. */
export function goingBelow(sessions: readonly SessionView[], id: string): number {
  const parents = new Map(sessions.map((one) => [one.id, one.parent]));
  const isBelow = (parent: string | null = null): boolean =>
    parent !== null && (parent === id || isBelow(parents.get(parent)));
  return sessions.filter(({ status, parent }) => !isEndedStatus(status) && isBelow(parent)).length;
}

function searchedText({ key, session: s, terminal: t, checkout }: Member): string {
  const pr = checkout?.pr.kind === "ok" ? checkout.pr.value : null;
  return [
    key,
    s ? [s.name, s.status, s.summary, s.awaited, s.agent, s.host, s.cwd] : "terminal",
    s === null ? [t.state, describeRunning(t), t.snapshot.cwd] : [],
    checkout?.branch,
    pr ? [`#${pr.number}`, pr.title] : [],
  ]
    .flat()
    .join("\n");
}

/** A member with what is shown below it. The last four fields sum up that whole tree. */
interface Tree {
  readonly member: Member;
  readonly wanted: boolean;
  readonly children: Tree[];
  readonly rank: number;
  readonly activeAt: number;
  readonly descendants: number;
  readonly needing: number;
}

/**
 * The fleet as rows, each child below its parent. Siblings are ordered by the most urgent member of
 * their trees, and then by the most recent.
 */
export function overviewRows(members: readonly Member[], options: OverviewOptions): OverviewRow[] {
  const held = ({ member }: Tree): number =>
    options.heldOrder?.get(member.key) ?? Number.MAX_SAFE_INTEGER;
  const rows: OverviewRow[] = [];
  const add = (level: Tree[], depth: number): void => {
    level.sort((a, b) => held(a) - held(b) || a.rank - b.rank || b.activeAt - a.activeAt);
    for (const [place, { member, wanted, children, descendants, needing }] of level.entries()) {
      rows.push({ member, depth, place, siblings: level.length, descendants, needing, wanted });
      if (!options.isFolded(member)) add(children, depth + 1);
    }
  };
  add(treesOf(members, options.wants), 0);
  return rows;
}

function treesOf(members: readonly Member[], wants: OverviewOptions["wants"]): Tree[] {
  const childrenOf = new Map(members.map(({ key }) => [key, [] as Member[]]));
  const roots: Member[] = [];
  for (const member of members)
    (childrenOf.get(member.session?.parent ?? "") ?? roots).push(member);

  const grow = (member: Member): Tree | [] => {
    const children = childrenOf.get(member.key)?.flatMap(grow) ?? [];
    const wanted = wants(member);
    if (!wanted && children.length === 0) return [];
    let [rank, activeAt, descendants] = [
      URGENCIES.indexOf(member.urgency),
      member.activeAt ?? 0,
      0,
    ];
    let needing = 0;
    for (const child of children) {
      needing += child.needing + Number(child.member.urgency === "attention");
      rank = Math.min(rank, child.rank);
      activeAt = Math.max(activeAt, child.activeAt);
      descendants += child.descendants + 1;
    }
    return { member, wanted, children, rank, activeAt, descendants, needing };
  };
  return roots.flatMap(grow);
}

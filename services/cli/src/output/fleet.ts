// The fleet as tables: its sessions, and its terminals.

import { homedir } from "node:os";
import {
  CELL_LENGTH_MAX,
  describeGit,
  describePr,
  describeRunning,
  isAtDialog,
  oneLine,
} from "@bestir/core";
import {
  NAME_LENGTH_MAX,
  PATH_LENGTH_MAX,
  type SessionView,
  type TerminalView,
} from "@bestir/protocol";
import { age, styled, styledState, table } from "./print.ts";

/** The fleet as a table in which each child hangs below its parent. */
export function fleetTree(sessions: readonly SessionView[]): string {
  const listed = new Set(sessions.map(({ id }) => id));
  const childrenOf = new Map<string | null, SessionView[]>();
  for (const session of sessions) {
    // A joined host may not see the parents of its sessions.
    const parent = session.parent !== null && listed.has(session.parent) ? session.parent : null;
    const siblings = childrenOf.get(parent) ?? [];
    childrenOf.set(parent, siblings);
    siblings.push(session);
  }

  const isSpread = new Set(sessions.map(({ host }) => host)).size > 1;
  const ifSpread = (cell: string): string[] => (isSpread ? [cell] : []);
  const rows = [["NAME", "ID", ...ifSpread("HOST"), "AGENT", "STATUS", "AGE", "SUMMARY"]];
  const add = (session: SessionView, branch: string, trunk: string): void => {
    const { name, id, host, agent, status, createdAt, summary } = session;
    const shown = branch + oneLine(name, NAME_LENGTH_MAX);
    rows.push([shown, id, ...ifSpread(host), agent, styledState(status), age(createdAt), summary]);
    const children = childrenOf.get(id) ?? [];
    for (const child of children) {
      const last = child === children.at(-1);
      add(child, trunk + (last ? "└─ " : "├─ "), trunk + (last ? "   " : "│  "));
    }
  };
  for (const root of childrenOf.get(null) ?? []) add(root, "", "");
  return table(rows);
}

const cell = (text: string): string => oneLine(text, CELL_LENGTH_MAX);

export function shownPath(path: string): string {
  const home = homedir();
  const short = `${path}/`.startsWith(`${home}/`) ? `~${path.slice(home.length)}` : path;
  return oneLine(short, PATH_LENGTH_MAX);
}

function running(terminal: TerminalView): string {
  return styled(isAtDialog(terminal) ? "yellow" : undefined, describeRunning(terminal));
}

/** The host and the session have a column only when there is something to tell apart. */
export function terminalTable(terminals: readonly TerminalView[]): string {
  const columns: [title: string, of: (terminal: TerminalView) => string, shown?: boolean][] = [
    ["HOST", ({ host }) => host, new Set(terminals.map(({ host }) => host)).size > 1],
    ["TERMINAL", ({ id }) => id],
    ["SESSION", ({ session }) => cell(session?.name ?? "-"), terminals.some((t) => t.session)],
    ["STATE", ({ state }) => styled(state === "active" ? undefined : "dim", state)],
    ["RUNNING", running],
    ["ACTIVE", ({ memory }) => (memory.lastActivityAt === null ? "-" : age(memory.lastActivityAt))],
    ["BRANCH", ({ snapshot }) => describeGit(snapshot.git, snapshot.gitError)],
    ["PR", ({ snapshot }) => describePr(snapshot.pr)],
    ["FOLDER", ({ snapshot }) => shownPath(snapshot.cwd)],
  ];
  const shown = columns.filter(([, , isShown = true]) => isShown);
  const rows = terminals.map((terminal) => shown.map(([, of]) => of(terminal)));
  return table([shown.map(([title]) => title), ...rows]);
}

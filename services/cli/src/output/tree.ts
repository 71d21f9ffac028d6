import { oneLine } from "@bestir/core";
import { NAME_LENGTH_MAX, type SessionView } from "@bestir/protocol";
import { age, styledState } from "./style.ts";
import { table } from "./table.ts";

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

import { oneLine } from "@bestir/core";
import { NAME_LENGTH_MAX, type SessionView } from "@bestir/protocol";
import { age, styledState } from "./style.ts";
import { table } from "./table.ts";

/** The fleet as a table in which each child hangs below its parent. */
export function fleetTree(sessions: readonly SessionView[]): string {
  const childrenOf = new Map<string | null, SessionView[]>();
  for (const session of sessions) {
    const siblings = childrenOf.get(session.parent) ?? [];
    childrenOf.set(session.parent, siblings);
    siblings.push(session);
  }

  const rows = [["NAME", "ID", "AGENT", "STATUS", "AGE", "SUMMARY"]];
  const add = (session: SessionView, branch: string, trunk: string): void => {
    const { name, id, agent, status, createdAt, summary } = session;
    const shown = branch + oneLine(name, NAME_LENGTH_MAX);
    rows.push([shown, id, agent, styledState(status), age(createdAt), summary]);
    const children = childrenOf.get(id) ?? [];
    for (const child of children) {
      const last = child === children.at(-1);
      add(child, trunk + (last ? "└─ " : "├─ "), trunk + (last ? "   " : "│  "));
    }
  };
  for (const root of childrenOf.get(null) ?? []) add(root, "", "");
  return table(rows);
}

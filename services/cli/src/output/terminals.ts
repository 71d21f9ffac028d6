import { homedir } from "node:os";
import {
  CELL_LENGTH_MAX,
  describeGit,
  describePr,
  describeRunning,
  isAtDialog,
  oneLine,
} from "@bestir/core";
import { PATH_LENGTH_MAX, type TerminalView } from "@bestir/protocol";
import { age, styled } from "./style.ts";
import { table } from "./table.ts";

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

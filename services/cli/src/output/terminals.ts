import { homedir } from "node:os";
import { oneLine } from "@bestir/core";
import {
  type AgentInfo,
  type Foreground,
  type GitInfo,
  PATH_LENGTH_MAX,
  type PrResult,
  type TerminalView,
} from "@bestir/protocol";
import { age, styled } from "./style.ts";
import { table } from "./table.ts";

const CELL_LENGTH_MAX = 40;

const cell = (text: string): string => oneLine(text, CELL_LENGTH_MAX);

export function shownPath(path: string): string {
  const home = homedir();
  const short = `${path}/`.startsWith(`${home}/`) ? `~${path.slice(home.length)}` : path;
  return oneLine(short, PATH_LENGTH_MAX);
}

export function describeGit(git: GitInfo | null, error: string | undefined): string {
  if (git === null) return error === undefined ? "-" : "unreadable";
  return cell(git.branch ?? "(detached)");
}

export function describePr(pr: PrResult): string {
  if (pr.kind === "ok") {
    const { number, state, checks } = pr.value;
    return `#${number} ${state === "open" ? (checks ?? state) : state}`;
  }
  if (pr.kind === "unavailable") return cell(`? ${pr.code}`);
  return pr.kind === "pending" ? "?" : "-";
}

export function describeAgent({ kind, state, dialog }: AgentInfo): string {
  return cell(`${kind}: ${dialog ?? state}`);
}

export function describeForeground({ name, dialog }: Foreground): string {
  return cell(dialog === undefined ? name : `${name}: ${dialog}`);
}

function running({ state, snapshot, restoreTarget }: TerminalView): string {
  const { agent, foreground } = snapshot;
  // What was last seen running is no evidence of what runs now.
  if (state === "unknown") return "?";
  if (state !== "active") {
    return restoreTarget.kind === "exact" ? cell(`(resumes ${restoreTarget.agent.kind})`) : "-";
  }
  const text = agent ? describeAgent(agent) : foreground ? describeForeground(foreground) : "?";
  const needsPerson = agent ? agent.state === "awaiting_user" : foreground?.dialog !== undefined;
  return styled(needsPerson ? "yellow" : undefined, text);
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

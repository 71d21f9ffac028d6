import type { AgentInfo, Foreground, GitInfo, PrResult, TerminalView } from "@bestir/protocol";
import { oneLine } from "../text.ts";

export const CELL_LENGTH_MAX = 40;

const cell = (text: string): string => oneLine(text, CELL_LENGTH_MAX);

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

export function describeRunning({ state, snapshot, restoreTarget }: TerminalView): string {
  const { agent, foreground } = snapshot;
  // What was last seen running is no evidence of what runs now.
  if (state === "unknown") return "?";
  if (state !== "active") {
    return restoreTarget.kind === "exact" ? cell(`(resumes ${restoreTarget.agent.kind})`) : "-";
  }
  return agent ? describeAgent(agent) : foreground ? describeForeground(foreground) : "?";
}

/** Whether the terminal shows a dialog that only a person can answer. */
export function isAtDialog({ state, snapshot: { agent, foreground } }: TerminalView): boolean {
  if (state !== "active") return false;
  return agent ? agent.state === "awaiting_user" : foreground?.dialog !== undefined;
}

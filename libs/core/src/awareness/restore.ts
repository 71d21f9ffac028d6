import {
  type RestoreRecord,
  type RestoreTarget,
  TERMINAL_FORMAT_VERSION,
  type TerminalState,
} from "@bestir/protocol";
import equal from "fast-deep-equal";
import { recogniseAgentCommand } from "./agent-command.ts";
import { hasControlCharacters, quoteWord } from "./shell-words.ts";

/** Either a `TerminalState` or a `RestoreRecord`. */
type Remembered = Pick<RestoreRecord, "memory" | "lastAgent">;

/** The state of a terminal that the fold remembers but has not heard from since it lost its own. */
export function seedFromRestore(record: RestoreRecord): TerminalState {
  const { cwd, git, gitError, pr } = record;
  return {
    v: TERMINAL_FORMAT_VERSION,
    state: record.state === "active" ? "unknown" : record.state,
    snapshot: { cwd, git, ...(gitError && { gitError }), pr, agent: null, foreground: null },
    memory: record.memory,
    lastAgent: record.lastAgent,
    cursor: record.cursor,
    runStartedAt: null,
  };
}

/** What of a state belongs on disk, laid over `stored` so that its unknown fields survive. */
export function restoreRecordOf(state: TerminalState, stored?: RestoreRecord): RestoreRecord {
  const { cwd, git, gitError, pr } = state.snapshot;
  const { gitError: _replaced, ...kept } = stored ?? {};
  return {
    ...kept,
    v: TERMINAL_FORMAT_VERSION,
    state: state.state === "unknown" ? "active" : state.state,
    cwd,
    git,
    ...(gitError && { gitError }),
    pr,
    memory: { ...stored?.memory, ...state.memory },
    lastAgent: state.lastAgent,
    cursor: state.cursor,
  };
}

/** Whether going from one state to the next is worth a write to disk. */
export function restoreChanged(before: TerminalState | undefined, after: TerminalState): boolean {
  return !before || !sameButForCursor(restoreRecordOf(before), restoreRecordOf(after));
}

/**
 * The record to put in place of `stored`, or null when that says the same or comes from a later
 * frame. A slow fold that writes through this cannot undo a faster one.
 */
export function nextRestoreRecord(
  stored: RestoreRecord | undefined,
  state: TerminalState,
): RestoreRecord | null {
  const next = restoreRecordOf(state, stored);
  if (!stored) return next;
  const storedIsLater =
    stored.cursor !== null &&
    stored.cursor.streamCreated === state.cursor?.streamCreated &&
    stored.cursor.streamSeq > state.cursor.streamSeq;
  return storedIsLater || sameButForCursor(stored, next) ? null : next;
}

function sameButForCursor(a: RestoreRecord, b: RestoreRecord): boolean {
  return equal({ ...a, cursor: null }, { ...b, cursor: null });
}

/** `exact` only when the agent was alive at the last look and the remembered launch is its own. */
export function restoreTargetOf({ memory, lastAgent }: Remembered): RestoreTarget {
  const command = memory.lastAgentCommand;
  if (command === undefined || lastAgent === null) return { kind: "none" };
  const cli = recogniseAgentCommand(command)?.cli;
  if (cli?.kind !== lastAgent.kind || !cli.resume) return { kind: "none" };
  return { kind: "exact", command, agent: lastAgent };
}

/** For a person who asks for it. The newest conversation in a folder may be another terminal's. */
export function mostRecentTargetOf({ memory }: Remembered): RestoreTarget {
  const command = memory.lastAgentCommand;
  if (command === undefined || !recogniseAgentCommand(command)?.cli.resume) return { kind: "none" };
  return { kind: "legacyMostRecent", command };
}

/** The line to type into a new shell that starts in `shellCwd`, or null for a plain shell. */
export function resumeCommandFor(target: RestoreTarget, shellCwd: string): string | null {
  if (target.kind === "none") return null;
  const command = recogniseAgentCommand(target.command);
  const resume = command?.cli.resume;
  if (!command || !resume) return null;
  if (target.kind === "legacyMostRecent") {
    const line = [command.launcher, resume.mostRecent, ...command.flags].join(" ");
    return inFolder(line, shellCwd, shellCwd);
  }
  const { agent } = target;
  if (agent.kind !== command.cli.kind || !resume.idPattern.test(agent.sessionId)) return null;
  const flag = agent.blank ? resume.blank : resume.exact;
  const cwd = agent.cwd ?? shellCwd;
  const variables = (command.cli.homeVariables ?? []).flatMap((name) => {
    const value = agent.homeVariables?.[name];
    return value === undefined || hasControlCharacters(value) ? [] : `${name}=${quoteWord(value)}`;
  });
  const choice = flag === undefined ? [] : [flag, agent.sessionId];
  const line = [...variables, command.launcher, ...choice, ...command.flags].join(" ");
  return inFolder(line, cwd, shellCwd);
}

/** Agents look for a conversation under the folder where it began, and a shell may have moved. */
function inFolder(line: string, cwd: string, shellCwd: string): string | null {
  if (cwd.startsWith("/") && !hasControlCharacters(cwd)) return `cd ${quoteWord(cwd)} && ${line}`;
  // A name that cannot be typed is left to the hooks, which take the shell back to its folder.
  return cwd === shellCwd ? line : null;
}

import type { AgentInfo, AskedApproval, TerminalInfo } from "@bestir/protocol";
import type { Sleep } from "../limits/limits.ts";

/** An agent's state, read on its own host. */
export interface AgentState {
  readonly state: AgentInfo["state"];
  /** When it entered that state, on the host's clock. */
  readonly since: number;
  readonly conversation: string;
  /** What it is asking a person, in its own short words. */
  readonly asking?: string | undefined;
  /** Whether this process has said that it finished a turn, which its record must then hold. */
  readonly hasEndedTurn?: boolean;
  /** The approvals that it waits on, by their names in its mailbox. */
  readonly approvals?: readonly Pick<SeenApproval, "name" | "isHidden">[] | undefined;
}

export interface SeenApproval {
  readonly id: string;
  readonly name: string;
  /** Whether the agent shows no dialog for it while it waits for Bestir. */
  readonly isHidden: boolean;
  /** Only of one that is yet to be stored. */
  readonly asked?: AskedApproval & { readonly fingerprint: string };
}

/** Why the model's service cut a turn short. Any other error is the turn's own affair. */
export interface ApiFault {
  readonly kind: "usage-limit" | "outage" | "auth";
  /** When a limit lifts, in Unix milliseconds, if the agent was told. */
  readonly resetAt?: number | undefined;
}

/** How an agent's latest turn ended. */
export interface TurnEnd {
  /** Its final message, or the error that cut it short. */
  readonly text: string;
  readonly byModel: boolean;
  readonly fault?: ApiFault | undefined;
}

/** What the agent's own record says. */
export interface RecordReading {
  /** Null when the messages of the session's latest attempt are not there. */
  readonly found: { readonly conversation: string | null; readonly answered: boolean } | null;
  /** Whether the conversation stops in the middle of a turn. */
  readonly midTurn: boolean;
  /** Null in mid-turn, and before the first. */
  readonly turnEnd: TurnEnd | null;
  /** Since the open item went in. Null if that was not in this conversation. */
  readonly toolCalls: number | null;
}

/**
 * What a runner sees of a session's latest launch. The record is read last, so that "exited and
 * not recorded" is final.
 */
export interface ObservedState {
  readonly now: number;
  /** When the host was asleep, which counts against no limit. */
  readonly sleeps: readonly Sleep[];
  /** Null when pty-host has none: it was never launched, or has been released. */
  readonly terminal: TerminalInfo | null;
  /** Null until the agent has started, and for a shell command. */
  readonly agent: AgentState | null;
  /**
   * How long the agent's state, its viewers and the session's log have stayed the same. This and
   * `silentMs` outlast a restart of the runner, and do not run while a laptop sleeps.
   */
  readonly unchangedMs: number;
  /** How long the agent's state and its record have stayed the same. */
  readonly silentMs: number;
  /** The dialog that keeps a starting agent from its first turn. */
  readonly dialog: string | null;
  /** The screen of an agent that stands at a dialog which is no approval. */
  readonly dialogScreen?: string | undefined;
  /** The approvals that are open, and the ids of those whose decisions the agent has taken. */
  readonly approvals?: { readonly open: SeenApproval[]; readonly taken: string[] } | undefined;
  /** Of the open warm attempt. */
  readonly letter: "unsent" | "posted" | "taken" | null;
  /** The last lines on the screen of a process that has exited. */
  readonly lastWords: string;
  /** Whether those words say that it only met another of its kind as it started. */
  readonly lostRace?: LostRace | undefined;
  /** Whether the agent expands a slash command only when it is launched with one. */
  readonly commandsAtLaunch?: boolean;
  /** Whether the agent tells its model that a warm turn is not from the user. */
  readonly disownsWarmTurns?: boolean | undefined;
  readonly hearsOnlyBetweenTurns?: boolean | undefined;
  readonly record: RecordReading;
  /** Why the record could not be read. `record` then says nothing. */
  readonly illegible?: string | undefined;
}

/** Whether the model or a tool is at work. An agent at a dialog is neither in a turn nor between turns. */
export function isInTurn(agent: AgentState | null): boolean {
  return agent?.state === "thinking" || agent?.state === "tool_use";
}

/** A task of its own in the background never holds up a wake. */
export function isBetweenTurns(agent: AgentState | null): boolean {
  return agent?.state === "waiting" || agent?.state === "running_background";
}

/** Both `perhaps` and `likely` are tried again, and `likely` for long enough to outlast the winner's work. */
export type LostRace = "no" | "perhaps" | "likely";

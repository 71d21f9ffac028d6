import type { HostedCli } from "@bestir/catalog";
import type { AgentState } from "@bestir/core";
import type { Environment } from "@bestir/machine";
import type { Command } from "@bestir/protocol";
import type { Spotter } from "./spotters.ts";
import type { ConversationRecord } from "./transcript.ts";
import type { UsageReader } from "./usage.ts";

/** What stays the same across a session's launches. */
export interface SessionSetting {
  readonly args: readonly string[];
  readonly cwd: string;
  readonly env: Environment;
}

export interface LaunchPlan extends SessionSetting {
  /** The terminal's own folder, which holds its mailbox. The adapter may put files there. */
  readonly folder: string;
  readonly conversation: string | null;
  /** Whether the conversation exists already. If so it must be resumed, never begun again. */
  readonly resume: boolean;
  /** The first turn, or null to start and wait. */
  readonly text: string | null;
}

/** A process that was launched from a plan. */
export interface Running {
  readonly folder: string;
  readonly env: Environment;
  readonly pid: number;
  readonly startedAt: number;
}

/** How to follow an agent that holds a conversation. */
export interface Conversations {
  /** Null for an agent that names its conversations itself. `observe` then tells the name. */
  newId(): string | null;
  /** Null until the agent has started. It answers after its death too, and throws if it cannot tell. */
  observe(running: Running): Promise<AgentState | null>;
  transcript(env: Environment, conversation: string): ConversationRecord;
  /** When its subagents last wrote anything, for an agent that has them. */
  subagentsActiveAt?(env: Environment, conversation: string): Promise<number>;
  /** The name of the dialog on the screen of an agent that has not started yet. */
  startupDialogOn(screen: string): string | null;
  /** For an agent that expands a slash command only when it is launched with one. */
  readonly commandsAtLaunch?: {
    /** Whether its screen says that it knows no such command. The turn then goes in as text. */
    isUnknown(name: string, screen: string): boolean;
  };
  /** Whether one that exited with these words only met another of its kind, and may be tried again. */
  lostRaceToStart?(lastWords: string): boolean;
}

/** All that the runner and the producer know about one kind of agent. */
export interface Adapter {
  readonly kind: string;
  /** Absent for an agent that needs nothing installed. */
  readonly cli?: HostedCli;
  /** Absent for an agent whose tokens cannot be read, which is not the same as having none. */
  readonly usage?: UsageReader | "no model";
  /** Absent for an agent that is not followed when a person starts it. */
  readonly spotter?: Spotter;
  /** Throws a `Refusal` if a launch could not work. */
  check(setting: SessionSetting): Promise<void>;
  /** Writes what the launch needs into its folder, and says what to run. */
  prepare(plan: LaunchPlan): Promise<Command>;
  /** Null for a program that runs once and holds no conversation. */
  readonly conversations: Conversations | null;
}

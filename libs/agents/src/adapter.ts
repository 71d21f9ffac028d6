// What each agent's folder provides to the runner and the producer.
//
// A wrapper script can move an agent's files. So whatever runs inside the agent calls
// `noteVariables`, and whatever looks for its files calls `actualEnvironment`.
//
// A warm turn arrives as a *letter*: a file `ID.letter` that pty-host puts in the launch's folder.
// `takeLetter` takes it by renaming it, so that only one reader can.
//
// Any `program.ts` below the adapter's folder is bundled as a program of its own: `codex/bridge`
// becomes `programPath("runner", "codex-bridge")`.
import type { HostedCli } from "@bestir/catalog";
import type { AgentState, LostRace, TurnPart } from "@bestir/core";
import type { Environment, Home } from "@bestir/machine";
import type { AgentInfo, Command, TokenCounts } from "@bestir/protocol";
import type { ApprovalReader } from "./approvals/mailbox.ts";
import type { ConversationLog } from "./log.ts";
import type { ConversationRecord } from "./transcript.ts";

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
  /** The same by message, for an agent that shows only once it is running which of them it has. */
  readonly parts: readonly TurnPart[];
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
  /** Null if there is no such record. `isFinal` says that no process is adding to it. */
  log(env: Environment, conversation: string, isFinal: boolean): Promise<ConversationLog | null>;
  /** For an agent whose `observe` gives approvals. */
  readonly readApproval?: ApprovalReader;
  /** The pid of a process that has the conversation open. Absent if none can be begun outside Bestir. */
  holderOf?(env: Environment, conversation: string): Promise<number | null>;
  /** For an agent that tells its model that a warm turn is not from the user. Theirs go in cold. */
  readonly disownsWarmTurns?: boolean;
  /** For an agent that can be given nothing at its next step. */
  readonly hearsOnlyBetweenTurns?: boolean;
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
  lostRaceToStart?(lastWords: string): LostRace;
}

/** All that the runner and the producer know about one kind of agent. */
export interface Adapter {
  readonly kind: string;
  /** Absent for an agent that needs nothing installed. */
  readonly cli?: HostedCli;
  /** For a kind with no program of its own: the name under which it finds a profile's command. */
  readonly standIn?: string;
  /** Absent for an agent whose tokens cannot be read, which is not the same as having none. */
  readonly usage?: UsageReader | "no model";
  /** Absent for an agent that is not followed when a person starts it. */
  readonly detector?: Detector;
  /** Throws a `Refusal` if a launch could not work. */
  check(setting: SessionSetting): Promise<void>;
  /** Whether its own record shows that it would ask before working there. Throws if that is unreadable. */
  asksForTrust?(setting: SessionSetting): Promise<boolean>;
  /** Writes what the launch needs into its folder, and says what to run. */
  prepare(plan: LaunchPlan): Promise<Command>;
  /** Null for a program that runs once and holds no conversation. */
  readonly conversations: Conversations | null;
}

export interface ReplyUsage {
  readonly model: string;
  readonly tokens: TokenCounts;
  /** Whether one of the agent's own figures covers it. */
  readonly isCharged?: boolean;
}

/** What one conversation's record says of its cost, and of what its messages led to. */
export interface ConversationUsage {
  /** By the model's id for each reply, since a conversation may repeat another's history. */
  readonly replies: ReadonlyMap<string, ReplyUsage>;
  /** The agent's own figures, in dollars. */
  readonly charges: readonly { model: string; costUsd: number }[];
  /** Turns in which the model has done something, and for which the agent has given no count. */
  readonly uncountedTurns?: number;
  /** By the id of a message, whether its turn changed anything. */
  readonly effects: ReadonlyMap<string, boolean>;
}

/** Null if nothing was ever said in the conversation. Throws if its record cannot be read. */
export type UsageReader = (
  env: Environment,
  conversation: string,
) => Promise<ConversationUsage | null>;

/** What an agent's own files say of one of its processes. */
export type Detected = Pick<AgentInfo, "sessionId" | "state" | "cwd" | "dialog" | "homeVariables">;

/** What the end of a conversation's record adds to that. */
export interface Detail extends Pick<AgentInfo, "model" | "contextTokens"> {
  readonly saved: boolean;
  readonly usingTool: boolean;
}

/** How to see one kind of agent with no hook in it, as when a person has started it. */
export interface Detector {
  readonly cli: HostedCli;
  /** What a plain terminal needs in its environment, for an agent that shows nothing unasked. */
  variablesFor?(home: Home, env: NodeJS.ProcessEnv): Promise<Environment>;
  /** Clears the way for one that a plain terminal is about to resume, perhaps beside many others. */
  beforeResume?(env: NodeJS.ProcessEnv): Promise<void>;
  /** The flags of its launch, less any that would undo what a person has chosen since. */
  resumeFlags?(
    flags: readonly string[],
    env: NodeJS.ProcessEnv,
    conversation: string,
  ): Promise<string[]>;
  /** The file that changes with the state of the agent that has this pid. With none, it is polled. */
  statusPath?(env: NodeJS.ProcessEnv, pid: number): string;
  /** Null unless the process is such an agent, begun at `notBefore` or later. */
  detect(
    env: NodeJS.ProcessEnv,
    pid: number,
    notBefore: number,
    screen: () => Promise<string>,
  ): Promise<Detected | null>;
  /** Gives the way to read a conversation's latest detail, which costs little if it is unchanged. */
  follow(env: NodeJS.ProcessEnv, conversation: string): () => Promise<Detail>;
  /** The name of the dialog that a screen ends in. */
  dialogOn(screen: string): string | null;
}

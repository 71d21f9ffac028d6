import type { HostedCli } from "@bestir/catalog";
import type { Environment, Home } from "@bestir/machine";
import type { AgentInfo } from "@bestir/protocol";

/** What an agent's own files say of one of its processes. */
export type Spotted = Pick<AgentInfo, "sessionId" | "state" | "cwd" | "dialog" | "homeVariables">;

/** What the end of a conversation's record adds to that. */
export interface Detail extends Pick<AgentInfo, "model" | "contextTokens"> {
  readonly saved: boolean;
  readonly usingTool: boolean;
}

/** How to see one kind of agent with no hook in it, as when a person has started it. */
export interface Spotter {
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
  spot(
    env: NodeJS.ProcessEnv,
    pid: number,
    notBefore: number,
    screen: () => Promise<string>,
  ): Promise<Spotted | null>;
  /** Gives the way to read a conversation's latest detail, which costs little if it is unchanged. */
  follow(env: NodeJS.ProcessEnv, conversation: string): () => Promise<Detail>;
  /** The name of the dialog that a screen ends in. */
  dialogOn(screen: string): string | null;
}

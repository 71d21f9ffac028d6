import type { Spotted, Spotter } from "@bestir/agents";
import type { AgentInfo, Foreground, Known } from "@bestir/protocol";

/** A turn moves between thinking and tools with no change to a watched file. */
const WORKING_POLL_MS = 500;
/** Only in case a watch has missed a change. */
const RESTING_POLL_MS = 10_000;
/** For an agent that keeps no file to watch. */
const UNWATCHED_POLL_MS = 1_000;

/** The result of one look for a terminal's agent. */
export interface AgentReading {
  readonly agent: Known<AgentInfo | null>;
  /** The longest wait before the next look. Null if a mark or a change of foreground will call it. */
  readonly pollMs: number | null;
  /** The dialog that holds up an agent which has no identity yet. */
  readonly startupDialog?: string;
  /** Whether an agent is starting, and should be identified shortly. */
  readonly expecting?: boolean;
  /** The file whose changes call for another look. */
  readonly statusPath?: string;
  /** The launch as the agent's process tells it, when the typed line did not. */
  readonly command?: string;
}

export interface AgentReader {
  read(foreground: Foreground | null): Promise<AgentReading>;
}

export function pollFor({ state }: Pick<AgentInfo, "state">): number {
  return state === "thinking" || state === "tool_use" ? WORKING_POLL_MS : RESTING_POLL_MS;
}

/** Adds what the transcript and the screen say to the state of one agent process. */
export class Describer {
  readonly #spotter: Spotter;
  readonly #env: NodeJS.ProcessEnv;
  readonly #screen: () => Promise<string>;
  #followed: { sessionId: string; read: ReturnType<Spotter["follow"]> } | undefined;

  constructor(spotter: Spotter, env: NodeJS.ProcessEnv, screen: () => Promise<string>) {
    this.#spotter = spotter;
    this.#env = env;
    this.#screen = screen;
  }

  async describe(spotted: Spotted, pid: number): Promise<AgentReading> {
    const { sessionId } = spotted;
    if (this.#followed?.sessionId !== sessionId) {
      this.#followed = { sessionId, read: this.#spotter.follow(this.#env, sessionId) };
    }
    // A transcript that cannot be read costs the detail, and not the state.
    const detail = await this.#followed.read().catch(() => null);
    const state = spotted.state === "thinking" && detail?.usingTool ? "tool_use" : spotted.state;
    const dialog =
      state === "awaiting_user" && (this.#spotter.dialogOn(await this.#screen()) ?? spotted.dialog);
    const value: AgentInfo = {
      ...spotted,
      kind: this.#spotter.cli.kind,
      pid,
      state,
      ...(dialog && { dialog }),
      ...(detail?.model && { model: detail.model }),
      ...(detail?.contextTokens && { contextTokens: detail.contextTokens }),
      ...(detail?.saved === false && state === "waiting" && { blank: true }),
    };
    const statusPath = this.#spotter.statusPath?.(this.#env, pid);
    const longestMs = statusPath === undefined ? UNWATCHED_POLL_MS : Infinity;
    return { agent: { value }, pollMs: Math.min(pollFor(value), longestMs), statusPath };
  }
}

import { type Detected, type Detector, findAdapter, findDetector } from "@bestir/agents";
import { type Environment, type Home, SessionFiles } from "@bestir/machine";
import {
  type AgentInfo,
  type Foreground,
  type Known,
  LABEL_LENGTH_MAX,
  type TerminalInfo,
} from "@bestir/protocol";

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

export type AgentReader = (foreground: Foreground | null) => Promise<AgentReading>;
type Describer = (detected: Detected, pid: number) => Promise<AgentReading>;
type ScreenReader = () => Promise<string>;

function pollFor({ state }: Pick<AgentInfo, "state">): number {
  return state === "thinking" || state === "tool_use" ? WORKING_POLL_MS : RESTING_POLL_MS;
}

/** Adds what the transcript and the screen say to the state of one agent process. */
export function agentDescriber(
  detector: Detector,
  env: NodeJS.ProcessEnv,
  screen: ScreenReader,
): Describer {
  let followed: { sessionId: string; read: ReturnType<Detector["follow"]> } | undefined;
  return async (detected, pid) => {
    const { sessionId } = detected;
    if (followed?.sessionId !== sessionId) {
      followed = { sessionId, read: detector.follow(env, sessionId) };
    }
    // A transcript that cannot be read costs the detail, and not the state.
    const detail = await followed.read().catch(() => null);
    const state = detected.state === "thinking" && detail?.usingTool ? "tool_use" : detected.state;
    const dialog =
      state === "awaiting_user" && (detector.dialogOn(await screen()) ?? detected.dialog);
    const value: AgentInfo = {
      ...detected,
      kind: detector.cli.kind,
      pid,
      state,
      ...(dialog && { dialog }),
      ...(detail?.model && { model: detail.model }),
      ...(detail?.contextTokens && { contextTokens: detail.contextTokens }),
      ...(detail?.saved === false && state === "waiting" && { blank: true }),
    };
    const statusPath = detector.statusPath?.(env, pid);
    const longestMs = statusPath === undefined ? UNWATCHED_POLL_MS : Infinity;
    return { agent: { value }, pollMs: Math.min(pollFor(value), longestMs), statusPath };
  };
}

const STARTING_POLL_MS = 1_000;
const STARTING: AgentReading = { agent: "unknown", pollMs: STARTING_POLL_MS };

/** The agent that a runner launched in this terminal, read the same way as the runner reads it. */
export function sessionAgent(
  home: Home,
  terminal: TerminalInfo,
  screen: ScreenReader,
): AgentReader {
  let env: Environment | null = null;
  let describe: Describer | undefined;
  return async () => {
    const { session, id, pid, startedAt, cwd } = terminal;
    const conversations = session && findAdapter(session.agent)?.conversations;
    if (session === null || conversations === undefined) return { agent: "unknown", pollMs: null };
    if (conversations === null) return { agent: { value: null }, pollMs: null };
    env ??= await new SessionFiles(home, session.id).environment();
    if (env === null) return STARTING;

    const folder = home.terminal(id);
    // The runner, which reads the same, says why it cannot be read.
    const observed = await conversations.observe({ folder, env, pid, startedAt }).catch(() => null);
    if (observed === null) {
      const startupDialog = conversations.startupDialogOn(await screen()) ?? undefined;
      return { ...STARTING, startupDialog };
    }
    const seen = { sessionId: observed.conversation, state: observed.state, cwd };
    const detector = findDetector(session.agent);
    if (detector === null) {
      return { agent: { value: { ...seen, kind: session.agent, pid } }, pollMs: pollFor(seen) };
    }
    const dialog = seen.state === "awaiting_user" && observed.asking?.slice(0, LABEL_LENGTH_MAX);
    describe ??= agentDescriber(detector, env, screen);
    return describe({ ...seen, ...(dialog && { dialog }) }, pid);
  };
}

import { findAdapter, findSpotter } from "@bestir/agents";
import { type Environment, type Home, SessionFiles } from "@bestir/machine";
import { LABEL_LENGTH_MAX, type TerminalInfo } from "@bestir/protocol";
import { type AgentReader, type AgentReading, Describer, pollFor } from "./agent-reading.ts";

const STARTING_POLL_MS = 1_000;
const STARTING: AgentReading = { agent: "unknown", pollMs: STARTING_POLL_MS };

/** The agent that a runner launched in this terminal, read the same way as the runner reads it. */
export class SessionAgent implements AgentReader {
  readonly #home: Home;
  readonly #terminal: TerminalInfo;
  readonly #screen: () => Promise<string>;
  #env: Environment | null = null;
  #describer: Describer | undefined;

  constructor(home: Home, terminal: TerminalInfo, screen: () => Promise<string>) {
    this.#home = home;
    this.#terminal = terminal;
    this.#screen = screen;
  }

  async read(): Promise<AgentReading> {
    const { session, id, pid, startedAt, cwd } = this.#terminal;
    const conversations = session && findAdapter(session.agent)?.conversations;
    if (session === null || conversations === undefined) return { agent: "unknown", pollMs: null };
    if (conversations === null) return { agent: { value: null }, pollMs: null };
    this.#env ??= await new SessionFiles(this.#home, session.id).environment();
    const env = this.#env;
    if (env === null) return STARTING;

    const folder = this.#home.terminal(id);
    // The runner, which reads the same, says why it cannot be read.
    const observed = await conversations.observe({ folder, env, pid, startedAt }).catch(() => null);
    if (observed === null) {
      const startupDialog = conversations.startupDialogOn(await this.#screen()) ?? undefined;
      return { ...STARTING, startupDialog };
    }
    const seen = { sessionId: observed.conversation, state: observed.state, cwd };
    const spotter = findSpotter(session.agent);
    if (spotter === null) {
      return { agent: { value: { ...seen, kind: session.agent, pid } }, pollMs: pollFor(seen) };
    }
    const dialog = seen.state === "awaiting_user" && observed.asking?.slice(0, LABEL_LENGTH_MAX);
    this.#describer ??= new Describer(spotter, env, this.#screen);
    return this.#describer.describe({ ...seen, ...(dialog && { dialog }) }, pid);
  }
}

import { adapterFor, type Conversations, type Transcript } from "@bestir/agents";
import {
  type AgentState,
  type Attempt,
  currentLaunch,
  isSilent,
  openAttempt,
  type RecordReading,
  type Session,
  type Sight,
} from "@bestir/core";
import { type Environment, type Home, type PtyClient, SessionFiles } from "@bestir/host";
import type { TerminalInfo } from "@bestir/protocol";

const LAST_WORDS_LINES = 40;
const NOTHING: RecordReading = { found: null, midTurn: false };

/** What is worth keeping between looks at one terminal. None of it is needed after a restart. */
interface Watch {
  readonly env: Environment;
  readonly transcripts: Map<string, Transcript>;
  seen: string;
  /** On the monotonic clock, which stands still while a laptop sleeps. */
  seenSince: number;
}

/** Looks at a session's process, its agent and its record, in that order. */
export class Lookout {
  readonly #watches = new Map<string, Watch>();
  readonly #home: Home;
  readonly #pty: PtyClient;

  constructor(home: Home, pty: PtyClient) {
    this.#home = home;
    this.#pty = pty;
    pty.listen((event) => {
      if (event.event === "released") this.#watches.delete(event.terminal);
    });
  }

  async look(session: Session): Promise<Sight> {
    const terminal = this.#pty.terminals.get(session.launch?.terminal ?? "") ?? null;
    const blank = { terminal, agent: null, unchangedMs: 0, dialog: null, letter: null };
    const attempt = session.attempts.at(-1);
    if (terminal === null || attempt === undefined || currentLaunch(session) === null) {
      return { ...blank, lastWords: "", record: NOTHING, now: Date.now() };
    }

    const lastWords = terminal.exit === null ? "" : await this.#screen(terminal, LAST_WORDS_LINES);
    const { conversations } = adapterFor(session.spec.agent);
    if (conversations === null) {
      // A command's process is its record: it has its item once it runs, and answers by exiting.
      const found = { conversation: null, answered: terminal.exit !== null };
      return { ...blank, lastWords, record: { found, midTurn: false }, now: Date.now() };
    }

    const watch = await this.#watchOf(session, terminal);
    const folder = this.#home.terminal(terminal.id);
    const agent = await conversations.observe({ ...terminal, folder, env: watch.env });
    const awaited = terminal.exit === null ? openAttempt(session) : null;
    const dialog =
      awaited !== null && agent === null
        ? conversations.startupDialogOn(await this.#screen(terminal))
        : null;
    const letter = awaited?.entry.via === "warm" ? await this.#letter(terminal, awaited) : null;

    const seen = JSON.stringify([agent, letter, session.revision]);
    if (seen !== watch.seen) Object.assign(watch, { seen, seenSince: performance.now() });
    const unchangedMs = performance.now() - watch.seenSince;
    const record = await readRecord(session, attempt, agent, conversations, watch);
    return { terminal, agent, unchangedMs, dialog, letter, lastWords, record, now: Date.now() };
  }

  async #watchOf(session: Session, terminal: TerminalInfo): Promise<Watch> {
    const known = this.#watches.get(terminal.id);
    if (known !== undefined) return known;
    const env = await new SessionFiles(this.#home, session.id).environment();
    // Without it there is no telling where the record is, and "not found" would mean "send again".
    if (env === null) throw new Error(`The environment of session ${session.id} is missing.`);
    const watch = { env, transcripts: new Map(), seen: "", seenSince: 0 };
    this.#watches.set(terminal.id, watch);
    return watch;
  }

  async #screen({ id }: TerminalInfo, lines?: number): Promise<string> {
    return (await this.#pty.call("screen", { terminal: id, lines })).text;
  }

  async #letter({ id }: TerminalInfo, attempt: Attempt): Promise<Sight["letter"]> {
    return (await this.#pty.call("letter", { terminal: id, letter: letterOf(attempt) })).state;
  }
}

export function letterOf(attempt: Attempt): string {
  return `attempt-${attempt.entry.attempt}`;
}

async function readRecord(
  session: Session,
  { entry }: Attempt,
  agent: AgentState | null,
  conversations: Conversations,
  { env, transcripts }: Watch,
): Promise<RecordReading> {
  let found: RecordReading["found"] =
    isSilent(session, entry.messages) && agent !== null
      ? { conversation: null, answered: true }
      : null;
  let midTurn = false;
  // A person may have begun a new conversation while the letter was on its way.
  for (const conversation of new Set([entry.conversation, agent?.conversation])) {
    if (conversation === null || conversation === undefined) continue;
    const transcript = transcripts.get(conversation) ?? conversations.transcript(env, conversation);
    transcripts.set(conversation, transcript);
    const reading = await transcript.read();
    const answers = entry.messages.map((id) => reading.messages.get(id));
    if (!answers.includes(undefined)) found = { conversation, answered: !answers.includes(false) };
    midTurn = reading.midTurn;
  }
  return { found, midTurn };
}

import { adapterFor, type ConversationRecord, type Conversations } from "@bestir/agents";
import {
  type AgentState,
  type Attempt,
  awakeMs,
  currentLaunch,
  hasEnded,
  isPulled,
  isSilent,
  type ObservedState,
  openAttempt,
  openItem,
  type RecordReading,
  type Session,
  slashCommandIn,
  turnText,
} from "@bestir/core";
import { type Environment, SessionFiles } from "@bestir/machine";
import { messageOf, type TerminalInfo } from "@bestir/protocol";
import { launchSettings } from "../environment.ts";
import type { RunnerParts } from "../parts.ts";
import { seenApprovals } from "./approvals.ts";
import { openTimers, type UnchangedTimers } from "./unchanged-timers.ts";

const LAST_WORDS_LINES = 40;
const NO_RECORD: RecordReading = { found: null, midTurn: false, turnEnd: null, toolCalls: null };
const NOTHING = {
  agent: null,
  unchangedMs: 0,
  silentMs: 0,
  dialog: null,
  letter: null,
  lastWords: "",
  record: NO_RECORD,
};
/** Subagents are looked for only once their parent has been silent for this long. */
const SUBAGENT_LOOK_AFTER_MS = 500;

/** What is worth keeping between looks at one terminal. None of it is needed after a restart. */
interface TerminalCache {
  readonly env: Environment;
  readonly transcripts: Map<string, ConversationRecord>;
  readonly unchangedMs: UnchangedTimers;
}

/** Reads the state of a session's process, then of its agent, then of its agent's record. */
export class Observer {
  readonly #caches = new Map<string, TerminalCache>();
  readonly #pulled = new Map<string, UnchangedTimers>();
  readonly #taken = new WeakSet<Attempt>();
  readonly #parts: RunnerParts;

  constructor(parts: RunnerParts) {
    this.#parts = parts;
    parts.pty.listen((event) => {
      if (event.event === "released") this.#caches.delete(event.terminal);
    });
  }

  async observe(session: Session): Promise<ObservedState> {
    const { pty, clock } = this.#parts;
    const terminal = pty.terminals.get(session.launch?.terminal ?? "") ?? lostTerminal(session);
    const seen = isPulled(session)
      ? { unchangedMs: await this.#sinceLastEntry(session) }
      : terminal !== null && currentLaunch(session) !== null
        ? await this.#observeProcess(session, terminal)
        : {};
    return { ...NOTHING, ...seen, terminal, ...clock.read() };
  }

  async #observeProcess(session: Session, terminal: TerminalInfo): Promise<Partial<ObservedState>> {
    const lastWords = terminal.exit === null ? "" : await this.#screen(terminal, LAST_WORDS_LINES);
    const { conversations } = adapterFor(session.spec.agent);
    if (conversations === null) {
      // A command's process is its record: it has its item once it runs, and answers by exiting.
      const found = { conversation: null, answered: terminal.exit !== null };
      return { lastWords, record: { ...NO_RECORD, found } };
    }

    const cache = await this.#cacheOf(session, terminal);
    const folder = this.#parts.context.home.terminal(terminal.id);
    const observing = conversations.observe({ ...terminal, folder, env: cache.env });
    const agent = await observing.catch(() => null);
    const awaited = terminal.exit === null ? openAttempt(session) : null;
    const approvals = agent === null ? undefined : await seenApprovals(session, agent, folder);
    const isStarting = awaited !== null && agent === null;
    const isAtDialog = agent?.state === "awaiting_user" && !approvals?.open.length;
    const dialogScreen = isStarting || isAtDialog ? await this.#screen(terminal) : undefined;
    const dialog = isStarting ? conversations.startupDialogOn(dialogScreen ?? "") : null;
    const isPosted =
      awaited !== null &&
      (awaited.entry.via === "warm" ||
        (agent?.state === "waiting" && (await this.#dropped(session, awaited, terminal))));
    const letter = isPosted ? await this.#letter(terminal, awaited) : null;
    const unchangedMs = await cache.unchangedMs("unchanged", [
      terminal.id,
      agent,
      dialog,
      letter,
      terminal.viewers,
      session.revision,
    ]);

    // An agent whose state cannot be read is treated like one whose record cannot be read.
    const { offset, ...reading } = await observing
      .then(() => readRecord(session, agent, conversations, cache))
      .then((reading) => {
        // To take this for a lost prompt would have the work done again.
        if (awaited === null || !agent?.hasEndedTurn || reading.offset > 0) return reading;
        throw new Error("The agent has finished a turn, but no record of it can be found.");
      })
      .catch((error: unknown) => ({
        record: NO_RECORD,
        offset: null,
        illegible: messageOf(error),
      }));
    let silentMs = await cache.unchangedMs("silent", [terminal.id, agent, offset]);
    if (agent?.state === "thinking" && silentMs > SUBAGENT_LOOK_AFTER_MS) {
      const activeAt = await conversations.subagentsActiveAt?.(cache.env, agent.conversation);
      const { now, sleeps } = this.#parts.clock.read();
      if (activeAt) silentMs = Math.min(silentMs, awakeMs(activeAt, now, sleeps));
    }
    const lostRace = conversations.lostRaceToStart?.(lastWords);
    const { disownsWarmTurns, hearsOnlyBetweenTurns } = conversations;
    const commandsAtLaunch = conversations.commandsAtLaunch !== undefined;
    const traits = { lostRace, commandsAtLaunch, disownsWarmTurns, hearsOnlyBetweenTurns };
    const dialogs = { dialog, dialogScreen, approvals };
    return { agent, unchangedMs, silentMs, letter, lastWords, ...dialogs, ...traits, ...reading };
  }

  /** Whether the agent turned down the slash command that it was launched with. */
  async #dropped(session: Session, attempt: Attempt, terminal: TerminalInfo): Promise<boolean> {
    const commands = adapterFor(session.spec.agent).conversations?.commandsAtLaunch;
    const command = commands && slashCommandIn(turnText(session, attempt.entry.messages) ?? "");
    return !!command && commands.isUnknown(command.name, await this.#screen(terminal));
  }

  async #sinceLastEntry(session: Session): Promise<number> {
    if (hasEnded(session)) {
      this.#pulled.delete(session.id);
      return 0;
    }
    const timers = this.#pulled.get(session.id) ?? (await openTimers(this.#parts, session.id));
    this.#pulled.set(session.id, timers);
    return timers("unchanged", session.revision);
  }

  async #cacheOf(session: Session, terminal: TerminalInfo): Promise<TerminalCache> {
    const known = this.#caches.get(terminal.id);
    if (known !== undefined) return known;
    const { context, pty } = this.#parts;
    // A backup holds no environment, so a restored session takes the host's.
    if (!pty.terminals.has(terminal.id)) await launchSettings(context, session);
    const env = await new SessionFiles(context.home, session.id).environment();
    // Without it there is no telling where the record is, and "not found" would mean "send again".
    if (env === null) throw new Error(`The environment of session ${session.id} is missing.`);
    const unchangedMs = await openTimers(this.#parts, session.id);
    const cache = { env, transcripts: new Map(), unchangedMs };
    this.#caches.set(terminal.id, cache);
    return cache;
  }

  async #screen({ id }: TerminalInfo, lines?: number): Promise<string> {
    if (!this.#parts.pty.terminals.has(id)) return "";
    return (await this.#parts.pty.call("screen", { terminal: id, lines })).text;
  }

  async #letter({ id }: TerminalInfo, attempt: Attempt): Promise<ObservedState["letter"]> {
    if (this.#taken.has(attempt)) return "taken";
    const { state } = await this.#parts.pty.call("letter", {
      terminal: id,
      letter: letterOf(attempt),
    });
    if (state === "taken") this.#taken.add(attempt);
    return state;
  }
}

/** If pty-host does not know a process that was started, as after a restore, it counts as exited. */
function lostTerminal(session: Session): TerminalInfo | null {
  const launch = currentLaunch(session);
  if (launch === null || launch.pid === null) return null;
  const { id, spec } = session;
  return {
    id: launch.terminal,
    session: { id, name: spec.name, agent: spec.agent },
    cwd: spec.cwd,
    pid: launch.pid,
    startedAt: launch.attempt.entry.at,
    viewers: 0,
    exit: { code: null, signal: null },
  };
}

export function letterOf(attempt: Attempt): string {
  return `attempt-${attempt.entry.attempt}`;
}

async function readRecord(
  session: Session,
  agent: AgentState | null,
  conversations: Conversations,
  { env, transcripts }: TerminalCache,
): Promise<{ record: RecordReading; offset: number }> {
  const { messages = [], conversation: addressed } = session.attempts.at(-1)?.entry ?? {};
  const started = isSilent(session, messages) && agent !== null;
  let record = started
    ? { ...NO_RECORD, found: { conversation: null, answered: true } }
    : NO_RECORD;
  let offset = 0;
  // A person may have begun a new conversation while the letter was on its way.
  for (const conversation of new Set([addressed, agent?.conversation])) {
    if (conversation === null || conversation === undefined) continue;
    const transcript = transcripts.get(conversation) ?? conversations.transcript(env, conversation);
    transcripts.set(conversation, transcript);
    const reading = await transcript.read();
    const answers = messages.map((id) => reading.messages.get(id));
    const before = reading.toolCallsBefore.get(openItem(session)?.id ?? "");
    offset += reading.offset;
    record = {
      found: answers.includes(undefined)
        ? record.found
        : { conversation, answered: !answers.includes(false) },
      midTurn: reading.midTurn,
      turnEnd: reading.turnEnd,
      toolCalls: before === undefined ? null : reading.toolCalls - before,
    };
  }
  return { record, offset };
}

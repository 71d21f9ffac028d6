// One page of a session's conversations, or of its commands' output.
import { adapterFor, type ConversationLog, commandLog, type LoggedRow } from "@bestir/agents";
import {
  currentLaunch,
  hasEnded,
  hasSpokenIn,
  isBetweenTurns,
  itemIn,
  oneLine,
  plainText,
  type Session,
} from "@bestir/core";
import { type Home, SessionFiles } from "@bestir/machine";
import {
  type LogPage,
  type LogQuery,
  type LogRow,
  messageOf,
  PAGE_LENGTH_MAX,
  Refusal,
} from "@bestir/protocol";
import type { RunnerParts } from "../parts.ts";
import { recordsOf } from "./records.ts";

const GIST_LENGTH_MAX = 200;
/** A longer text comes as several rows, so that any page has room for one. */
const PIECE = new RegExp(`[^]{1,${PAGE_LENGTH_MAX / 8}}`, "gu");
/** What a row's other fields count for. */
const ROW_OVERHEAD = 32;
/** A page ends after this long however little it has found, so that no reply comes too late. */
const READING_MAX_MS = 2_000;

/** One conversation, or one run of a command. `opening` comes before what its record holds. */
interface Chapter {
  readonly opening: LoggedRow[];
  open(): Promise<ConversationLog | LoggedRow[]>;
}

/** A cursor is a chapter, a position in its record, and how many rows there have been given already. */
export async function logPage(
  parts: RunnerParts,
  session: Session,
  query: LogQuery,
): Promise<LogPage> {
  // This is known before the record is read, so that nothing comes after a page that says it.
  const { chapters, ended } = await chaptersOf(parts, session);
  const isRecent = query.cursor === undefined && query.recent === true;
  let [chapter = 0, position = 0, given = 0] = (
    query.cursor ?? `${isRecent ? Math.max(chapters.length - 1, 0) : 0}`
  )
    .split(".")
    .map(Number);
  let skipped = chapter > 0 && isRecent;
  const rows: LogRow[] = [];
  let length = 0;
  const began = performance.now();
  const page = (more: boolean): LogPage => ({
    rows,
    cursor: `${chapter}.${position}.${given}`,
    more,
    skipped,
    ended: ended && !more,
  });
  /** False if the page filled up first. */
  const add = (logged: readonly LoggedRow[]): boolean => {
    for (const row of logged.flatMap((one) => shown(one, query.full === true)).slice(given)) {
      length += row.text.length + ROW_OVERHEAD;
      if (length > PAGE_LENGTH_MAX) return false;
      rows.push(row);
      given++;
    }
    return true;
  };

  for (let current = chapters[chapter]; current !== undefined; current = chapters[chapter]) {
    const log = await current.open();
    if (isRecent && !Array.isArray(log) && log.recent > 0) [position, skipped] = [log.recent, true];
    const opening = position > 0 ? [] : [...current.opening, ...(Array.isArray(log) ? log : [])];
    if (!add(opening)) return page(true);
    for await (const { rows: logged, next } of Array.isArray(log) ? [] : log.read(position)) {
      if (!add(position === 0 ? [...opening, ...logged] : logged)) return page(true);
      [position, given] = [next, 0];
      if (performance.now() - began > READING_MAX_MS) return page(true);
    }
    if (chapter === chapters.length - 1) break;
    [chapter, position, given] = [chapter + 1, 0, 0];
  }
  return page(false);
}

function shown({ gist, ...row }: LoggedRow, full: boolean): LogRow[] {
  const tool = row.tool && oneLine(row.tool, GIST_LENGTH_MAX);
  if (!full && row.kind === "result") return [];
  if (!full && gist !== undefined) return [{ ...row, tool, text: oneLine(gist, GIST_LENGTH_MAX) }];
  const pieces = plainText(row.text).match(PIECE) ?? [""];
  return pieces.map((text, at) => ({ ...row, tool, text, continues: at > 0 || undefined }));
}

async function chaptersOf(
  parts: RunnerParts,
  session: Session,
): Promise<{ chapters: Chapter[]; ended: boolean }> {
  const isOver = hasEnded(session);
  if (session.launch === null) return { chapters: [], ended: isOver };
  const adapter = adapterFor(session.spec.agent);
  const running = currentLaunch(session)?.terminal;
  if (adapter.conversations === null) {
    const chapters = commandsOf(parts.context.home, session, running);
    return { chapters, ended: isOver && running === undefined };
  }
  const { log } = adapter.conversations;
  const { env, conversations, agent } = await recordsOf(parts, session, adapter).catch(
    (error: unknown) => {
      throw new Refusal(
        `Its conversation cannot be read: ${messageOf(error)}. \`bestir screen\` shows its last screen.`,
      );
    },
  );
  const chapters = conversations.map((id): Chapter => {
    const isFinal = running === undefined || id !== conversations.at(-1);
    const gone = note(`${adapter.kind} no longer has its record of conversation ${id}.`);
    return {
      opening: [],
      open: async () => (await log(env, id, isFinal)) ?? (hasSpokenIn(session, id) ? [gone] : []),
    };
  });
  return { chapters, ended: isOver && (running === undefined || isBetweenTurns(agent)) };
}

function commandsOf(home: Home, session: Session, running: string | undefined): Chapter[] {
  const env = { BESTIR_HOME: home.root, BESTIR_SESSION: session.id };
  const runs = session.attempts.filter(({ result }) => result?.type === "receipt");
  return runs.map(({ entry: { terminal, messages, at } }) => ({
    opening: [{ kind: "prompt", at, text: itemIn(session, messages)?.dispatch.prompt ?? "" }],
    async open() {
      const log = await commandLog(env, terminal, terminal !== running);
      if (log !== null || terminal === running) return log ?? [];
      const isLast = terminal === session.launch?.terminal;
      const screen = isLast ? await new SessionFiles(home, session.id).lastScreen() : null;
      if (screen === null) return [note("Its output was not kept.")];
      return [
        note("Only its last screen was kept."),
        { kind: "output", at: null, text: screen.trimEnd() },
      ];
    },
  }));
}

function note(text: string): LoggedRow {
  return { kind: "error", at: null, text };
}

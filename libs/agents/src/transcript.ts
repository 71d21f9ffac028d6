import { type FileHandle, open, stat } from "node:fs/promises";
import { type ApiFault, messageIdsIn, type TurnEnd, type TurnEvent } from "@bestir/core";
import { ifPresent } from "@bestir/machine";
import { firstIssue } from "@bestir/protocol";
import type * as z from "zod";

/** What one row of an agent's record means. Rows that mean none of these are passed over. */
export type Row =
  | { is: "input"; text: string }
  | { is: "reply"; endsTurn: boolean; text: string; toolCalls: number }
  /** The turn was cut short, by a person or an error, and the agent is at rest. */
  | { is: "halt"; text: string; fault?: ApiFault | undefined };

/** The fault that an HTTP status of the model's service stands for, if any. */
export function kindOfStatus(status: number): ApiFault["kind"] | undefined {
  if (status === 429) return "usage-limit";
  if (status === 401 || status === 403) return "auth";
  return status >= 500 ? "outage" : undefined;
}

/** What a row did to its turn. `hasActed` says whether a reply called a tool that may change things. */
export function turnEventsIn(row: Row | null, hasActed: boolean): TurnEvent[] {
  if (row === null) return [];
  if (row.is === "halt") return [{ is: "halted" }];
  if (row.is === "input") return [{ is: "heard", messages: messageIdsIn(row.text) }];
  if (hasActed) return [{ is: "acted" }];
  return row.endsTurn ? [{ is: "ended" }] : [];
}

export interface TranscriptReading {
  /** The id of each message that entered the conversation, and whether a reply followed it. */
  readonly messages: ReadonlyMap<string, boolean>;
  /** False if there is nothing that a resume could load. */
  readonly begun: boolean;
  readonly midTurn: boolean;
  readonly turnEnd: TurnEnd | null;
  readonly toolCalls: number;
  /** By the id of a message: how many tool calls there had been when it went in. */
  readonly toolCallsBefore: ReadonlyMap<string, number>;
  /** Changes whenever the agent writes anything. */
  readonly offset: number;
}

/** An agent's own record of one conversation, wherever it keeps it. */
export interface ConversationRecord {
  /** A conversation that does not exist reads as empty. One that cannot be read throws. */
  read(): Promise<TranscriptReading>;
}

/** Something that an agent wrote is of a kind that matters, in a form that its adapter does not know. */
export class UnknownForm extends Error {}

/** To pass over such a value could turn a receipt into a second delivery, or an error into a result. */
export function inKnownForm<T>(what: string, schema: z.ZodType<T>, value: unknown): T {
  const { data, error } = schema.safeParse(value);
  if (error === undefined) return data;
  throw new UnknownForm(`${what} is in a form that is not known (${firstIssue(error)})`);
}

const CHUNK_SIZE_BYTES = 256 * 1024;
/** How much of what was last read is compared, to notice a file that was rewritten. */
const OVERLAP_BYTES = 256;
const NEWLINE = 0x0a;
const MESSAGE_OPENING = "[bestir ";

type Writable<T> = { -readonly [Key in keyof T]: T[Key] };

/** Its `offset` is just past the last whole line. */
interface Progress extends Writable<TranscriptReading> {
  overlap: Buffer;
  messages: Map<string, boolean>;
  unanswered: string[];
  toolCallsBefore: Map<string, number>;
  /** Why the reading cannot be trusted. One about a message of Bestir's lasts, as it may be a receipt. */
  doubt?: { cause: string; lasts: boolean };
  /** Whether a row that was passed over named such a message. */
  named?: boolean;
}

function start(): Progress {
  return {
    offset: 0,
    overlap: Buffer.alloc(0),
    messages: new Map(),
    unanswered: [],
    begun: false,
    midTurn: false,
    turnEnd: null,
    toolCalls: 0,
    toolCallsBefore: new Map(),
  };
}

/** A record that is a file of JSON lines. Each read takes only what is new. */
export class Transcript implements ConversationRecord {
  readonly #locate: () => Promise<string | null>;
  readonly #meaningOf: (row: unknown) => Row | null;
  #progress = start();
  /** Of the file as it was last read. */
  #version = "";

  constructor(locate: () => Promise<string | null>, meaningOf: (row: unknown) => Row | null) {
    this.#locate = locate;
    this.#meaningOf = meaningOf;
  }

  async read(): Promise<TranscriptReading> {
    const path = await this.#locate();
    if (path === null || (await ifPresent(this.#readFile(path))) === null) return start();
    const { doubt } = this.#progress;
    if (doubt !== undefined) throw new UnknownForm(`In ${path}, ${doubt.cause}`);
    return this.#progress;
  }

  async #readFile(path: string): Promise<void> {
    const { ino, size, ctimeMs } = await stat(path);
    // Most looks find nothing new.
    const version = `${ino} ${size} ${ctimeMs}`;
    if (version === this.#version) return;
    const file = await open(path, "r");
    try {
      const { offset, overlap } = this.#progress;
      const before = await bytesAt(file, offset - overlap.length, overlap.length);
      if (!before.equals(overlap)) this.#progress = start();
      await this.#readOn(file, size);
      this.#version = version;
    } finally {
      await file.close();
    }
  }

  async #readOn(file: FileHandle, size: number): Promise<void> {
    const progress = this.#progress;
    let partial: Buffer[] = [];
    for (let position = progress.offset; position < size; ) {
      const chunk = await bytesAt(file, position, Math.min(size - position, CHUNK_SIZE_BYTES));
      if (chunk.length === 0) break;
      position += chunk.length;
      const end = chunk.lastIndexOf(NEWLINE) + 1;
      if (end > 0) {
        const lines = Buffer.concat([...partial, chunk.subarray(0, end)]);
        for (const line of lines.toString().split("\n")) this.#take(line);
        progress.offset += lines.length;
        progress.overlap = Buffer.from(lines.subarray(-OVERLAP_BYTES));
        partial = [];
      }
      partial.push(chunk.subarray(end));
    }
    // A last row that lacks only its newline would be loaded by a resume, so it counts.
    const last = Buffer.concat(partial);
    if (parseOrNull(last.toString()) === null) return;
    this.#take(last.toString());
    progress.offset += last.length;
    progress.overlap = Buffer.from(last.subarray(-OVERLAP_BYTES));
  }

  #take(line: string): void {
    const progress = this.#progress;
    if (progress.doubt?.lasts) return;
    try {
      const row = this.#meaningOf(parseOrNull(line));
      if (row === null) {
        progress.named ||= line.includes(MESSAGE_OPENING);
        return;
      }
      const isOrphan = row.is === "reply" && !progress.begun && progress.named;
      const cause = "a reply follows a prompt in a form that is not known";
      progress.doubt = isOrphan ? { cause, lasts: false } : undefined;
      tally(progress, row);
    } catch (error) {
      if (!(error instanceof UnknownForm)) throw error;
      progress.doubt = { cause: error.message, lasts: line.includes(MESSAGE_OPENING) };
    }
  }
}

async function bytesAt(file: FileHandle, position: number, lengthMax: number): Promise<Buffer> {
  const buffer = Buffer.allocUnsafe(lengthMax);
  const { bytesRead } = await file.read({ buffer, position });
  return buffer.subarray(0, bytesRead);
}

/** For a record that is no file. `offset` is any number that changes when the agent writes. */
export function readingOf(rows: Iterable<Row>, offset: number): TranscriptReading {
  const progress = { ...start(), offset };
  for (const row of rows) tally(progress, row);
  return progress;
}

function tally(progress: Progress, row: Row): void {
  progress.midTurn = row.is === "input" || (row.is === "reply" && !row.endsTurn);
  if (row.is === "input" || progress.midTurn) progress.turnEnd = null;
  // A final message may span rows, and it is the first words that can be a marker.
  else {
    const text = [progress.turnEnd?.text, row.text].filter(Boolean).join("\n");
    const fault = row.is === "halt" ? row.fault : undefined;
    progress.turnEnd = { text, byModel: row.is === "reply", ...(fault && { fault }) };
  }
  if (row.is === "input") {
    progress.begun = true;
    for (const id of messageIdsIn(row.text).filter((id) => !progress.messages.has(id))) {
      progress.messages.set(id, false);
      progress.unanswered.push(id);
      progress.toolCallsBefore.set(id, progress.toolCalls);
    }
  } else if (row.is === "reply") {
    progress.toolCalls += row.toolCalls;
    for (const id of progress.unanswered.splice(0)) progress.messages.set(id, true);
  }
}

/** Null for a line that a crash tore, which the agent itself passes over too. */
export function parseOrNull(text: string): unknown {
  try {
    return text === "" ? null : JSON.parse(text);
  } catch {
    return null;
  }
}

/** Undefined for a text that is absent, torn or of another shape. */
export function jsonAs<T>(schema: z.ZodType<T>, text: string | null | undefined): T | undefined {
  return schema.safeParse(parseOrNull(text ?? "")).data;
}

/** A record can run to hundreds of megabytes, and only its end says what is happening now. */
const TAIL_SIZE_BYTES = 256 * 1024;

/**
 * Gives the way to learn what the last lines of a file say, which costs little if it is unchanged.
 * The first of those lines and the last may be cut. With no file, the answer is `absent`.
 */
export function tailReader<T>(
  locate: () => Promise<string | null>,
  absent: T,
  read: (lines: readonly string[], earlier: T) => T,
): () => Promise<T> {
  let last = { size: -1, value: absent };
  return async () => {
    const path = await locate();
    if (path === null) return absent;
    const { size } = await stat(path);
    if (size !== last.size) {
      last = { size, value: read((await tailOf(path, size)).split("\n"), last.value) };
    }
    return last.value;
  };
}

async function tailOf(path: string, size: number): Promise<string> {
  const length = Math.min(size, TAIL_SIZE_BYTES);
  const file = await open(path, "r");
  return String(await bytesAt(file, size - length, length).finally(() => file.close()));
}

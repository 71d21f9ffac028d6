// An agent's record as a person reads it. Each adapter turns its own rows into these.
import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { ifPresent } from "@bestir/machine";
import type { LogRow } from "@bestir/protocol";

/** A longer line is passed over, so that reading takes little memory whatever is in the file. */
const LINE_SIZE_MAX_BYTES = 16 * 1024 * 1024;
const RECENT_SIZE_BYTES = 2 * 1024 * 1024;
const NEWLINE = 0x0a;
/** The fields that say most about a tool call, best first. */
const TELLING_FIELDS = [
  "command",
  "cmd",
  "file_path",
  "filePath",
  "pattern",
  "path",
  "url",
  "query",
  "description",
];

/** A row with its whole text. `gist` stands for that of a tool call, unless all is asked for. */
export type LoggedRow = LogRow & { readonly gist?: string };

/** What one piece of a record says, and the position after it. */
export interface Logged {
  readonly rows: readonly LoggedRow[];
  readonly next: number;
}

export interface ConversationLog {
  /** A position from which little is left to read. */
  readonly recent: number;
  read(from: number): AsyncIterable<Logged>;
}

/** A record that is a file of lines, or null if there is none. An unended line counts once `isFinal`. */
export async function fileLog(
  path: string | null,
  isFinal: boolean,
  rowsIn: (line: string) => LoggedRow[],
): Promise<ConversationLog | null> {
  const stats = path === null ? null : await ifPresent(stat(path));
  if (path === null || stats === null) return null;
  return {
    recent: Math.max(stats.size - RECENT_SIZE_BYTES, 0),
    async *read(from) {
      let next = from;
      let line: Buffer[] = [];
      let size = 0;
      const endLine = (): Logged => {
        const text = `A line of ${size} bytes is too long to show. It is in ${path}.`;
        const rows =
          size > LINE_SIZE_MAX_BYTES
            ? [{ kind: "error", at: null, text } as const]
            : rowsIn(Buffer.concat(line).toString());
        next += size;
        [line, size] = [[], 0];
        return { rows, next };
      };
      for await (const chunk of createReadStream(path, { start: from }) as AsyncIterable<Buffer>) {
        for (let start = 0; start < chunk.length; ) {
          const end = chunk.indexOf(NEWLINE, start) + 1;
          const piece = chunk.subarray(start, end || undefined);
          start += piece.length;
          size += piece.length;
          if (size <= LINE_SIZE_MAX_BYTES) line.push(piece);
          if (end > 0) yield endLine();
        }
      }
      if (isFinal && size > 0) yield endLine();
    },
  };
}

/** What went in: a task or a person's own words, or else news. */
export function inputRow(text: string, at: number | null): LoggedRow {
  const isNews = /^\[bestir (wake|notice) /.test(text) && !/^\[bestir item /m.test(text);
  return { kind: isNews ? "wake" : "prompt", at, text };
}

export function toolRow(tool: string, input: unknown, at: number | null): LoggedRow {
  const fields: [string, unknown][] =
    typeof input === "object" && input !== null ? Object.entries(input) : [];
  const telling = TELLING_FIELDS.map((name) => fields.find(([key]) => key === name)?.[1]).find(
    (value) => typeof value === "string",
  );
  const whole = typeof input === "string" ? input : JSON.stringify(input ?? {}, null, 2);
  const gist = typeof telling === "string" ? telling : whole;
  return { kind: "tool", at, tool, gist, text: fields.length === 1 ? gist : whole };
}

export function timeOf(timestamp: string | undefined): number | null {
  return Date.parse(timestamp ?? "") || null;
}

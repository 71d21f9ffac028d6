// Claude Code expands `/ship 42` only when that is the whole of its prompt argument. So the line that
// names the item cannot go in with it: a hook gives that line to the model, and a note in the
// session's folder lets the command's own row in the transcript serve as the receipt.
import type { SlashCommand } from "@bestir/core";
import { writeDurably } from "@bestir/machine";
import * as z from "zod";
import { readSessionFile, sessionFile } from "../actual-environment.ts";
import { writeLaunchFile } from "../launch.ts";
import { jsonAs, type Row } from "../transcript.ts";

const NOTE_FILE = "slash-command.json";
const Note = z.object({ heading: z.string(), launchedAt: z.number() });
const Stamped = z.object({ timestamp: z.string() });
/** A command's row, or that of a prompt which Claude Code took for a path, such as `/tmp is full`. */
const COMMAND_ROW = /^(<command-(message|name)>|\/)/;

export async function noteSlashCommand(
  { heading }: SlashCommand,
  folder: string,
  env: NodeJS.ProcessEnv,
): Promise<void> {
  await Promise.all([
    writeLaunchFile(folder, "heading", `${heading}\nIt is the command in the user's message.\n`),
    writeDurably(sessionFile(env, NOTE_FILE), JSON.stringify({ heading, launchedAt: Date.now() })),
  ]);
}

/** Reads the row of the command that a session was last launched with as if it had its heading. */
export function withHeading(env: NodeJS.ProcessEnv, value: unknown, row: Row | null): Row | null {
  if (row?.is !== "input" || !COMMAND_ROW.test(row.text)) return row;
  const note = jsonAs(Note, readSessionFile(env, NOTE_FILE));
  const at = Date.parse(Stamped.safeParse(value).data?.timestamp ?? "");
  return note !== undefined && at >= note.launchedAt ? { is: "input", text: note.heading } : row;
}

/** Claude Code drops a command that it does not know, as in `/healthz returns 500`, and says so. */
export function isUnknown(name: string, screen: string): boolean {
  return new RegExp(`Unknown command: /${name}(?![\\w:-])`).test(screen);
}

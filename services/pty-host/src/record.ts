import { join } from "node:path";
import { ProcessIdentity, readJson, writeJson } from "@bestir/machine";
import { Fence, FORMAT_VERSION, TerminalInfo } from "@bestir/protocol";
import * as z from "zod";

/** What the next pty-host needs to know of a terminal, should this one die. */
const TerminalRecord = z.looseObject({
  ...TerminalInfo.omit({ pid: true, viewers: true }).shape,
  v: z.literal(FORMAT_VERSION),
  fence: Fence,
  /** Null until the process has been started. */
  process: ProcessIdentity.nullable(),
  /** The last lines that it printed, once it has exited. */
  text: z.string(),
});
export type TerminalRecord = z.infer<typeof TerminalRecord>;

const FILE_NAME = "terminal.json";

export function readRecord(folder: string): Promise<TerminalRecord | null> {
  return readJson(join(folder, FILE_NAME), TerminalRecord);
}

export function writeRecord(folder: string, record: TerminalRecord): Promise<void> {
  return writeJson(join(folder, FILE_NAME), record);
}

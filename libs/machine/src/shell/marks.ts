import { hostname } from "node:os";
import { PATH_LENGTH_MAX } from "@bestir/protocol";

export const CWD_OSC = 7;
export const COMMAND_OSC = 633;
/**
 * The OSC 633 payload by which Bestir's hooks mark a prompt. OSC 7 cannot stand for one, as other
 * hooks print that at every `cd`, in the middle of a line too.
 */
export const PROMPT_MARK = "P;Bestir=prompt";
/** The hooks send at most 65,536 characters, each of up to four bytes, each spelled with four. */
export const MARK_LENGTH_MAX = 65_536 * 4 * 4 + "E;".length;

/**
 * The folder in an OSC 7 payload. Null when it is malformed, or is on another machine, as it is
 * when a shell behind ssh sends it. Bytes that are not UTF-8 become U+FFFD.
 */
export function decodeCwd(payload: string, machineName: string = hostname()): string | null {
  if (payload.length > MARK_LENGTH_MAX) return null;
  // A URL parser would cut the path at a `#` or `?` that some other program's hook left bare.
  const [, host, encoded] = /^file:\/\/([^/]*)(\/.*)$/s.exec(payload) ?? [];
  if (host === undefined || encoded === undefined) return null;
  if (!["", "localhost", firstLabel(machineName)].includes(firstLabel(host))) return null;
  if (/%(?![0-9a-f]{2})/i.test(encoded)) return null;
  const path = encoded.replace(/(?:%[0-9a-f]{2})+/gi, (run) =>
    Buffer.from(run.replaceAll("%", ""), "hex").toString(),
  );
  return path.length > PATH_LENGTH_MAX || path.includes("\0") ? null : path;
}

function firstLabel(host: string): string {
  return host.toLowerCase().replace(/\..*/s, "");
}

/**
 * The command line in an OSC 633 payload, or null when the payload is some other mark. The line is
 * as it was typed, secrets included, so it must not be logged or stored.
 */
export function decodeCommand(payload: string): string | null {
  if (!payload.startsWith("E;") || payload.length > MARK_LENGTH_MAX) return null;
  // The line's own semicolons are escaped. Other programs' hooks add a field after a bare one.
  const [, escaped = ""] = payload.split(";", 2);
  const line = escaped.replace(/\\\\|(?:\\x[0-9a-f]{2})+/gi, (run) =>
    run === "\\\\" ? "\\" : Buffer.from(run.replace(/\\x/gi, ""), "hex").toString(),
  );
  return line === "" ? null : line;
}

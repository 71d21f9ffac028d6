import { readFileSync, statSync } from "node:fs";
import { decodeText, errorCode } from "@bestir/machine";
import { messageOf, Refusal } from "@bestir/protocol";
import { distance } from "fastest-levenshtein";
import { parse, TomlError } from "smol-toml";

const FILE_SIZE_MAX_BYTES = 1024 * 1024;

/** A mistake in the settings, as opposed to one in a request. */
export class SettingsFault extends Refusal {}

/** The settings file as it was at one moment. Bestir never changes it. */
export class SettingsFile {
  readonly path: string;
  readonly exists: boolean;
  /** Why none of it can be used, or null. */
  readonly fault: string | null = null;
  readonly #text: string | null = null;
  readonly #values: Readonly<Record<string, unknown>> = {};

  constructor(path: string) {
    this.path = path;
    this.exists = true;
    try {
      const stats = statSync(path);
      if (!stats.isFile()) throw new Error("it is not a file");
      if (stats.size > FILE_SIZE_MAX_BYTES) throw new Error("it is larger than 1 MiB");
      this.#text = decodeText(readFileSync(path));
      this.#values = parse(this.#text);
    } catch (error) {
      if (errorCode(error) === "ENOENT" || errorCode(error) === "ENOTDIR") this.exists = false;
      else if (error instanceof TomlError) this.fault = syntaxFault(path, this.#text ?? "", error);
      else this.fault = `Cannot read ${path} (${messageOf(error)}). Correct it, or move it away.`;
    }
  }

  get keys(): string[] {
    return Object.keys(this.#values);
  }

  /**
   * Undefined if the file does not set the key. Of a file that cannot be parsed that is known only
   * when the key is nowhere in it, which keeps a half-made edit from stopping the agents' commands.
   */
  get(key: string): unknown {
    const mayBeSet =
      this.#text === null || new RegExp(`^[^#\\n]*\\b${key}\\b`, "m").test(this.#text);
    if (this.fault !== null && mayBeSet) throw new SettingsFault(this.fault);
    return Object.hasOwn(this.#values, key) ? this.#values[key] : undefined;
  }
}

/** The parser's own message goes on to quote the lines around the fault, which may hold secrets. */
function syntaxFault(path: string, text: string, { message, line }: TomlError): string {
  const cause = (message.split("\n")[0] ?? "").replace(/^Invalid TOML document: /, "");
  const source = text.split("\n")[line - 1] ?? "";
  return `${path} is not TOML at line ${line} (${cause}). ${remedyFor(source, cause)}`;
}

function remedyFor(line: string, cause: string): string {
  if (/[‘’“”]/.test(line)) return "Use straight quotes.";
  if (/[\u00a0\u2000-\u200b\u202f]/.test(line))
    return "It holds a special space. Type the line again.";
  if (cause.includes("redefine")) return "Give each key and each table once.";
  return 'Write each setting as key = "value", and start a comment with #.';
}

/** The known word that `given` is most likely a slip for, if any is near. */
export function likelyWord(given: string, known: readonly string[]): string | null {
  const bare = (word: string): string => word.toLowerCase().replace(/^bestir_|[^a-z0-9]/g, "");
  const [nearest] = known
    .map((word) => ({ word, edits: distance(bare(given), bare(word)) }))
    .filter(({ word, edits }) => edits <= Math.max(2, word.length / 3))
    .sort((a, b) => a.edits - b.edits);
  const longer = known.find((word) => bare(given).length > 2 && bare(word).startsWith(bare(given)));
  return nearest?.word ?? longer ?? null;
}

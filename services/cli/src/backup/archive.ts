import { createHash } from "node:crypto";
import { createReadStream, createWriteStream } from "node:fs";
import { link, open, rename, rm } from "node:fs/promises";
import { pipeline as pipe, type Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createGunzip, createGzip } from "node:zlib";
import { isStoredSubject } from "@bestir/bus";
import { errorCode, linesOf, PRIVATE_FILE_MODE } from "@bestir/machine";
import { FORMAT_VERSION, HostName, messageOf, newerFormatIn, Refusal } from "@bestir/protocol";
import * as z from "zod";
import { isKeptFile } from "./host-files.ts";
import { StoredSettings } from "./settings.ts";

const GZIP_MAGIC = Buffer.from([0x1f, 0x8b]);
const OPENING = '{"bestir":"backup"';

const Header = z.object({
  bestir: z.literal("backup"),
  v: z.literal(FORMAT_VERSION),
  /** The version of Bestir that wrote it. */
  version: z.string(),
  host: HostName,
  at: z.number(),
});
export type Header = z.infer<typeof Header>;

const Content = z.union([
  z.object({ subject: z.string().refine(isStoredSubject), data: z.string() }),
  z.object({ file: z.string().refine(isKeptFile), data: z.string() }),
  StoredSettings,
]);
export type Content = z.infer<typeof Content>;

/** The last line. Without it, the archive was cut short. */
const End = z.object({ sha256: z.string() });

/** Writes gzipped JSON lines. Nothing is at `path` until all is on disk, and nothing is replaced. */
export async function writeArchive(
  path: string,
  header: Header,
  contents: AsyncIterable<Content>,
): Promise<void> {
  async function* lines(): AsyncGenerator<string> {
    const hash = createHash("sha256");
    const lineOf = (value: unknown): string => {
      const line = JSON.stringify(value);
      hash.update(line);
      return `${line}\n`;
    };
    yield lineOf(header);
    for await (const content of contents) yield lineOf(content);
    yield `${JSON.stringify({ sha256: hash.digest("hex") })}\n`;
  }
  const draft = `${path}.${process.pid}.partial`;
  try {
    const file = createWriteStream(draft, { mode: PRIVATE_FILE_MODE, flags: "wx", flush: true });
    await pipeline(lines, createGzip(), file);
    await publish(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
}

async function publish(draft: string, path: string): Promise<void> {
  try {
    await link(draft, path);
  } catch (error) {
    if (errorCode(error) === "EEXIST") throw error;
    // A memory stick or a network share may have no hard links.
    await rename(draft, path);
  }
}

/**
 * Hands on what an archive holds, after its header. It throws for any damage, but at the latest
 * after the last line, so read it through once before acting on it.
 */
export async function* readArchive(path: string): AsyncGenerator<Header | Content> {
  const damaged = (cause: string): Refusal =>
    new Refusal(`${path} is damaged (${cause}). Nothing was changed. Use another backup.`);
  const input = await openText(path);
  const hash = createHash("sha256");
  let count = 0;
  let ended = false;
  try {
    for await (const line of linesOf(input)) {
      if (line === "") continue;
      if (count++ === 0 && !line.startsWith(OPENING)) break;
      const value: unknown = JSON.parse(line);
      const end = End.safeParse(value).data;
      if (ended) throw damaged("it goes on after its end");
      if (end !== undefined) {
        if (end.sha256 !== hash.digest("hex")) throw damaged("its checksum is wrong");
        ended = true;
        continue;
      }
      const newer = newerFormatIn(value);
      if (newer !== null) throw new Refusal(`${path} is ${newer}. Upgrade Bestir to restore it.`);
      const parsed = (count === 1 ? Header : Content).safeParse(value);
      if (!parsed.success) throw damaged(`line ${count} cannot be understood`);
      hash.update(line);
      yield parsed.data;
    }
  } catch (error) {
    if (error instanceof Refusal) throw error;
    throw damaged(error instanceof SyntaxError ? `line ${count} is not JSON` : messageOf(error));
  } finally {
    input.destroy();
  }
  if (count <= 1) throw notABackup(path);
  if (!ended) throw damaged("it was cut short");
}

/** A browser or a backup tool may have unzipped it on the way. */
async function openText(path: string): Promise<Readable> {
  const start = Buffer.alloc(OPENING.length);
  try {
    const file = await open(path);
    await file.read(start).finally(() => file.close());
  } catch (error) {
    const code = errorCode(error);
    const remedy =
      code === "EACCES" ? "Let this user read it." : "Name a file that `bestir backup` wrote.";
    throw new Refusal(`Cannot read ${path} (${code}). ${remedy}`);
  }
  if (start.toString() === OPENING) return createReadStream(path);
  if (!start.subarray(0, GZIP_MAGIC.length).equals(GZIP_MAGIC)) throw notABackup(path);
  return pipe(createReadStream(path), createGunzip(), () => {});
}

function notABackup(path: string): Refusal {
  return new Refusal(`${path} is not a whole backup. Name a file that \`bestir backup\` wrote.`);
}

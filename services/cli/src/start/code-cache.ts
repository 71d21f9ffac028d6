// Most of a command's time would go to compiling it. This keeps what V8 compiled for the next one,
// as `module.enableCompileCache` does from Node 22 on.
import { createHash } from "node:crypto";
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { Script } from "node:vm";

/** So that the code of earlier builds goes. What is still in use is made again. */
const KEPT_MS = 7 * 24 * 60 * 60 * 1000;

/** A smaller file is compiled sooner than its code is found. */
const CACHED_LENGTH_MIN = 32 * 1024;

const DIGEST_SIZE_BYTES = 20;

/** By the path of its cache: each script that had none to use. */
const unsaved = new Map<string, Script>();

/** Runs a CommonJS bundle and the chunks that it asks for. The cache is a folder in `parent`. */
export function loadWithCodeCache(entry: string, parent: string): void {
  const folder = isOwn(parent) ? join(parent, "code") : null;
  const modules = new Map<string, { exports: unknown }>();
  const load = (path: string): unknown => {
    const known = modules.get(path);
    if (known !== undefined) return known.exports;
    const module = { exports: {} };
    modules.set(path, module);
    const here = dirname(path);
    const requireFromHere = (id: string): unknown =>
      id.startsWith("./") ? load(join(here, id)) : require(id);
    try {
      compile(path, folder).runInThisContext()(module.exports, requireFromHere, module, path, here);
    } catch (error) {
      // It may be back when it is next asked for, as after an upgrade.
      modules.delete(path);
      throw error;
    }
    return module.exports;
  };
  // By then, what is compiled includes the functions that were called.
  process.once("exit", () => {
    for (const [cache, script] of unsaved) write(cache, script);
  });
  load(entry);
}

/** Under `sudo`, another user's cache would be code of their choosing. */
function isOwn(folder: string): boolean {
  try {
    return statSync(folder).uid === process.geteuid?.();
  } catch {
    return false;
  }
}

function compile(path: string, folder: string | null): Script {
  const source = `(function (exports, require, module, __filename, __dirname) {${readFileSync(path, "utf8")}\n})`;
  if (folder === null || source.length < CACHED_LENGTH_MIN)
    return new Script(source, { filename: path });
  // V8 would take the code of any source that is as long, so the name says which file this is.
  const { ino, ctimeMs } = statSync(path);
  const cache = join(
    folder,
    `${basename(path)}.${ino}-${ctimeMs}-${process.version}-${process.arch}`,
  );
  const cachedData = read(cache);
  const script = new Script(source, { filename: path, cachedData });
  if (cachedData === undefined || script.cachedDataRejected) {
    unsaved.set(cache, script);
  }
  return script;
}

/** V8 trusts the bytes, and crashes on damaged ones, so a cache ends with their digest. */
function digestOf(code: Buffer): Buffer {
  return createHash("sha1").update(code).digest();
}

function read(cache: string): Buffer | undefined {
  try {
    const content = readFileSync(cache);
    const code = content.subarray(0, -DIGEST_SIZE_BYTES);
    return digestOf(code).equals(content.subarray(-DIGEST_SIZE_BYTES)) ? code : undefined;
  } catch {
    return undefined;
  }
}

function write(cache: string, script: Script): void {
  const folder = dirname(cache);
  const draft = `${cache}.${process.pid}`;
  try {
    if (!existsSync(folder)) mkdirSync(folder, { mode: 0o700 });
    for (const path of readdirSync(folder).map((name) => join(folder, name))) {
      if (Date.now() - statSync(path).mtimeMs > KEPT_MS) rmSync(path);
    }
    const code = script.createCachedData();
    writeFileSync(draft, Buffer.concat([code, digestOf(code)]), { mode: 0o600, flush: true });
    renameSync(draft, cache);
  } catch {
    // With no room in the home, commands only start more slowly.
    if (existsSync(draft)) rmSync(draft, { force: true });
  }
}

import { existsSync, statSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join, resolve } from "node:path";
import { SERVER_VERSION_MIN, survivesPowerLoss } from "@bestir/bus";
import { Refusal } from "@bestir/protocol";
import which from "which";
import type { Wanted } from "./fetch-into-cache.ts";
import { type Machine, type NatsBinary, probeServer, type Search } from "./probe.ts";

export interface LocateOptions {
  env: NodeJS.ProcessEnv;
  progress: (line: string) => void;
  /** False to go on with an older server that is at hand, as a restart after a crash must. */
  upgrade?: boolean;
  machine?: Partial<Machine>;
}

const THIS_MACHINE: Machine = {
  platform: process.platform,
  arch: process.arch,
  // Debian installs the server here, and leaves the folder off an ordinary user's PATH.
  systemFolders: ["/usr/sbin"],
  osReleasePath: "/etc/os-release",
  // A version takes milliseconds, but a first run can wait on a busy disk or a malware scan.
  probeTimeoutMs: 15_000,
  stallTimeoutMs: 30_000,
};

/** Without a network, a start with an older server at hand must not wait for a fetch every time. */
const UPGRADE_RETRY_MS = 7 * 24 * 60 * 60 * 1000;

/**
 * Finds the server to run: the chosen one, or else one that survives a power loss, be it installed,
 * cached or fetched now. An older one is the last resort.
 */
export async function locateNatsServer(options: LocateOptions): Promise<NatsBinary> {
  const search = searchFor(options);
  const { env, progress } = search;
  if (env.NATS_SERVER_BIN) return chosenServer(env.NATS_SERVER_BIN, search);

  const cachedPath = cachedPathOf(search);
  const candidates = [...(await executablesNamed("nats-server", search))];
  if (existsSync(cachedPath)) candidates.push(cachedPath);
  let older: NatsBinary | null = null;
  for (const path of new Set(candidates)) {
    const probe = await probeServer(path, search);
    if (probe.kind === "unusable") progress(`Passing over ${path}, which ${probe.problem}`);
    else if (survivesPowerLoss(probe.binary.version)) return probe.binary;
    else older ??= probe.binary;
  }

  const attemptPath = `${cachedPath}.upgrade-tried`;
  if (older !== null) {
    const triedAt = existsSync(attemptPath) ? statSync(attemptPath).mtimeMs : 0;
    if (options.upgrade === false || Date.now() - triedAt < UPGRADE_RETRY_MS) return older;
    progress(`Looking for a server that survives a power loss, which ${older.version} may not`);
  }
  const found = await fetchServer(older === null ? "any" : "current", cachedPath, search).catch(
    (error: unknown) => older ?? Promise.reject(error),
  );
  if (!survivesPowerLoss(found.version)) {
    progress(
      `Using nats-server ${found.version}, which can lose writes in a power loss. Bestir looks for a newer one in a week; or set NATS_SERVER_BIN to 2.15 or later.`,
    );
    // A cache that cannot be written makes the next fetch fail at once, so nothing is lost.
    await writeFile(attemptPath, "").catch(() => {});
  }
  return found;
}

/** The oldest server that Bestir supports, which part of the tests runs on. */
export async function locateOldestServer(options: LocateOptions): Promise<NatsBinary> {
  const search = searchFor(options);
  const path = `${cachedPathOf(search)}-${SERVER_VERSION_MIN}`;
  const probe = await probeServer(path, search);
  return probe.kind === "usable" ? probe.binary : fetchServer("oldest", path, search);
}

function searchFor({ env, progress, machine }: LocateOptions): Search {
  return { ...THIS_MACHINE, ...machine, env, progress };
}

async function fetchServer(wanted: Wanted, path: string, search: Search): Promise<NatsBinary> {
  // Loaded late, so that only the first start pays for the download and archive code.
  const { fetchIntoCache } = await import("./fetch-into-cache.ts");
  return fetchIntoCache(wanted, path, search);
}

async function chosenServer(choice: string, search: Search): Promise<NatsBinary> {
  const refusal = (subject: string, problem: string): Refusal =>
    new Refusal(
      `NATS_SERVER_BIN names ${JSON.stringify(subject)}, which ${problem}: point it at ` +
        `nats-server ${SERVER_VERSION_MIN} or later, or unset it and Bestir will find or fetch one`,
    );
  // As in a shell, a bare name means PATH. A file in the current folder is the second guess.
  const isBare = !choice.includes("/");
  const [onPath] = isBare ? await executablesNamed(choice, search) : [];
  const path = onPath ?? resolve(choice);
  if (!existsSync(path)) {
    throw isBare ? refusal(choice, "is not on PATH") : refusal(path, "does not exist");
  }
  if ((await which(path, { nothrow: true })) === null) {
    throw refusal(path, "is not an executable file");
  }
  const probe = await probeServer(path, search);
  if (probe.kind === "unusable") throw refusal(path, probe.problem);
  return probe.binary;
}

async function executablesNamed(name: string, search: Search): Promise<readonly string[]> {
  // A relative entry would run whatever the current folder happens to hold.
  const folders = [...(search.env.PATH ?? "").split(delimiter), ...search.systemFolders].filter(
    (folder) => isAbsolute(folder),
  );
  if (folders.length === 0) return [];
  return (await which(name, { path: folders.join(delimiter), all: true, nothrow: true })) ?? [];
}

function cachedPathOf({ env, platform, arch }: Search): string {
  // The XDG specification says to ignore a relative path.
  const userCache =
    env.XDG_CACHE_HOME && isAbsolute(env.XDG_CACHE_HOME)
      ? env.XDG_CACHE_HOME
      : join(env.HOME || homedir(), ".cache");
  // Machines of different kinds can share one home folder.
  return resolve(
    env.BESTIR_CACHE || join(userCache, "bestir"),
    `nats-${platform}-${arch}`,
    "nats-server",
  );
}

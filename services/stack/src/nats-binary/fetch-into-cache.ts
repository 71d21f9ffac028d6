import { mkdir, mkdtemp, readdir, rename, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { isSupportedServer, SERVER_VERSION_MIN, survivesPowerLoss } from "@bestir/bus";
import { messageOf, Refusal } from "@bestir/protocol";
import { fetchDebianPackage, isDebian } from "./debian-package.ts";
import { fetchOfficialRelease } from "./official-release.ts";
import { type NatsBinary, probeServer, type Search } from "./probe.ts";

const SCRATCH_PREFIX = "fetching-";
/** No fetch runs this long, so an older scratch folder was left by a process that was killed. */
const SCRATCH_AGE_MAX_MS = 24 * 60 * 60 * 1000;

/** Which server to fetch. The oldest is a last resort, and is fetched for its own tests too. */
export type Wanted = "current" | "oldest" | "any";

interface Route {
  name: string;
  /** Works inside `scratch` alone, and resolves with the path of the server that it left there. */
  fetch: (scratch: string, search: Search) => Promise<string>;
  needsDebian: boolean;
  accepts: (version: string) => boolean;
}

const debian = (suite: string, accepts: Route["accepts"]): Route => ({
  name: `Debian's ${suite} package`,
  fetch: (scratch, search) => fetchDebianPackage(suite, scratch, search),
  needsDebian: true,
  accepts,
});

const official = (version: string): Route => ({
  name: "the official release",
  fetch: (scratch, search) => fetchOfficialRelease(version, scratch, search),
  needsDebian: false,
  accepts: isSupportedServer,
});

// Debian's come first, because apt knows the machine's mirror and proxy, and checks a signature.
const CURRENT = [debian("forky", survivesPowerLoss), official("2.15.1")];
const ROUTES: Record<Wanted, readonly Route[]> = {
  current: CURRENT,
  any: [...CURRENT, debian("trixie", isSupportedServer)],
  oldest: [
    debian("trixie", (version) => version === SERVER_VERSION_MIN),
    official(SERVER_VERSION_MIN),
  ],
};

/**
 * Fetches a server to `path`. It takes no lock: each fetch has a folder of its own, and only a
 * file that has been seen to run is renamed into place, so `path` never holds half of one.
 */
export async function fetchIntoCache(
  wanted: Wanted,
  path: string,
  search: Search,
): Promise<NatsBinary> {
  const onDebian = await isDebian(search.osReleasePath);
  const routes = ROUTES[wanted].filter(({ needsDebian }) => onDebian || !needsDebian);
  const causes: string[] = [];
  for (const route of routes) {
    const scratch = await makeScratch(dirname(path));
    try {
      const probe = await probeServer(await route.fetch(scratch, search), search);
      if (probe.kind === "unusable") throw new Error(`its server ${probe.problem}`);
      if (!route.accepts(probe.binary.version)) {
        throw new Error(`its server is version ${probe.binary.version}`);
      }
      await rename(probe.binary.path, path);
      search.progress(`Saved nats-server ${probe.binary.version} as ${path}`);
      return { path, version: probe.binary.version };
    } catch (error) {
      const cause = `${route.name}: ${withoutCredentials(messageOf(error)).replace(/\s+/g, " ")}`;
      causes.push(cause);
      // The last cause is in the refusal, unless the caller has an older server to go on with.
      if (route !== routes.at(-1) || wanted === "current")
        search.progress(`Could not use ${cause}`);
    } finally {
      await rm(scratch, { recursive: true, force: true });
    }
  }
  throw new Refusal(
    `Could not fetch nats-server (${causes.join("; ")}): ` +
      `install nats-server ${SERVER_VERSION_MIN} or later and set NATS_SERVER_BIN to its path`,
  );
}

/** The folder is made beside the cached file, because a rename cannot cross file systems. */
async function makeScratch(folder: string): Promise<string> {
  try {
    await mkdir(folder, { recursive: true });
    const names = (await readdir(folder)).filter((name) => name.startsWith(SCRATCH_PREFIX));
    // A leftover that another process removes first, or that another user owns, is no obstacle.
    await Promise.allSettled(names.map((name) => removeIfAbandoned(join(folder, name))));
    return await mkdtemp(join(folder, SCRATCH_PREFIX));
  } catch (error) {
    throw new Refusal(
      `Cannot save nats-server in the cache (${messageOf(error)}): ` +
        "set BESTIR_CACHE to a folder you can write to, or NATS_SERVER_BIN to an installed server",
    );
  }
}

async function removeIfAbandoned(scratch: string): Promise<void> {
  const ageMs = Date.now() - (await stat(scratch)).mtimeMs;
  if (ageMs > SCRATCH_AGE_MAX_MS) await rm(scratch, { recursive: true, force: true });
}

/** A private mirror's address can hold a password, and errors quote addresses. */
function withoutCredentials(text: string): string {
  return text.replace(/\/\/[^\s/]*@/g, "//");
}

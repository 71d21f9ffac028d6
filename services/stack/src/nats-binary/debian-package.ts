import { existsSync } from "node:fs";
import { mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "@bestir/protocol";
import {
  type AptSource,
  mainMirrorOf,
  parseDeb822Sources,
  parseOneLineSources,
  sourcesFileFor,
} from "./apt-sources.ts";
import { outputOf, type Search } from "./probe.ts";

/** Enough for the 10 MB package list on a slow link. apt notices a stall by itself. */
const STEP_TIMEOUT_MS = 10 * 60 * 1000;

/**
 * Read after the machine's configuration, whose proxies, credentials and keys stay in force. Its
 * hooks would refresh system-wide caches from the wrong lists, so they are dropped. Without the
 * error mode, an update that reached no mirror counts as a success.
 */
const APT_OVERRIDES = `#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
#clear APT::Default-Release;
APT::Update::Error-Mode "any";
`;

type Run = (program: string, args: string[]) => Promise<string>;

export async function isDebian(osReleasePath: string): Promise<boolean> {
  if (!existsSync(osReleasePath)) return false;
  return /^ID=["']?debian["']?$/m.test(await readFile(osReleasePath, "utf8"));
}

/** Unpacks the package of one Debian release in `scratch`. It needs no root, and apt checks the signatures. */
export async function fetchDebianPackage(
  suite: string,
  scratch: string,
  search: Search,
): Promise<string> {
  const env = { ...search.env, LC_ALL: "C" };
  const run: Run = (program, args) =>
    outputOf(program, args, { env, cwd: scratch, timeoutMs: STEP_TIMEOUT_MS }).catch((error) => {
      throw new Error(`${program} failed: ${messageOf(error)}`);
    });

  const mirror = mainMirrorOf(await configuredSources(run));
  if (mirror === null) throw new Error("apt's sources name no mirror of Debian's main archive");
  const architecture = await aptSetting(run, "APT::Architecture");
  const options = await makePrivateApt(scratch, sourcesFileFor(mirror, suite, architecture));

  search.progress(`Fetching nats-server once: reading the Debian mirror's ${suite} package list`);
  await run("apt-get", [...options, "update"]);
  search.progress("Downloading Debian's nats-server package");
  await run("apt-get", [...options, "download", "nats-server"]);
  const archive = (await readdir(scratch)).find((name) => name.endsWith(".deb"));
  if (archive === undefined) throw new Error("apt-get downloaded no package");
  await run("dpkg-deb", ["-x", archive, "package"]);
  return join(scratch, "package/usr/sbin/nats-server");
}

async function configuredSources(run: Run): Promise<AptSource[]> {
  const list = await aptSetting(run, "Dir::Etc::SourceList/f");
  const parts = await aptSetting(run, "Dir::Etc::SourceParts/d");
  const names = existsSync(parts) ? (await readdir(parts)).sort() : [];
  const paths = [
    list,
    ...names.filter((name) => /\.(list|sources)$/.test(name)).map((name) => join(parts, name)),
  ];
  const sources: AptSource[] = [];
  for (const path of paths) {
    const text = await readFile(path, "utf8").catch((error: NodeJS.ErrnoException) => {
      // The main list is optional, and a vendor's file that holds a token may be for root only.
      if (error.code === "ENOENT" || error.code === "EACCES") return "";
      throw error;
    });
    sources.push(...(path.endsWith(".sources") ? parseDeb822Sources : parseOneLineSources)(text));
  }
  return sources;
}

/** A key that ends in "/f" or "/d" comes back as the full path of a file or a folder. */
async function aptSetting(run: Run, key: string): Promise<string> {
  const assignment = await run("apt-config", ["shell", "VALUE", key]);
  const quoted = /^VALUE='(.*)'$/m.exec(assignment)?.[1];
  if (quoted === undefined) throw new Error(`apt has no setting ${key}`);
  return quoted.replaceAll("'\\''", "'");
}

/** Resolves with the options that keep apt-get away from the system's lists, locks and pins. */
async function makePrivateApt(scratch: string, sources: string): Promise<string[]> {
  for (const folder of ["sources", "lists/partial", "cache/archives/partial", "no-pins"]) {
    await mkdir(join(scratch, folder), { recursive: true });
  }
  await writeFile(join(scratch, "sources/mirror.sources"), sources);
  await writeFile(join(scratch, "overrides.conf"), APT_OVERRIDES);
  await writeFile(join(scratch, "empty"), "");
  const places = {
    "Dir::Etc::SourceList": "empty",
    "Dir::Etc::SourceParts": "sources",
    "Dir::Etc::Preferences": "empty",
    "Dir::Etc::PreferencesParts": "no-pins",
    "Dir::State::Lists": "lists",
    "Dir::State::Status": "empty",
    "Dir::Cache": "cache",
  };
  return [
    "--quiet",
    `--config-file=${join(scratch, "overrides.conf")}`,
    ...Object.entries(places).flatMap(([key, name]) => ["-o", `${key}=${join(scratch, name)}`]),
  ];
}

// The tests run the real GitHub CLI. This finds one, or installs conda-forge's. It prints only to stderr.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";

const [MAJOR, MINOR] = [2, 102];
const VERSION = `${MAJOR}.${MINOR}`;

function isRecent(path) {
  if (!existsSync(path)) return false;
  const env = { GH_TELEMETRY: "0", GH_NO_UPDATE_NOTIFIER: "1", HOME: homedir() };
  const { stdout } = spawnSync(path, ["--version"], { env, encoding: "utf8" });
  const [, major, minor] = /(\d+)\.(\d+)/.exec(stdout ?? "")?.map(Number) ?? [];
  return major > MAJOR || (major === MAJOR && minor >= MINOR);
}

/** It is moved into place whole, so that suites which start together never see half of it. */
function install(path) {
  if (spawnSync("micromamba", ["--version"]).status !== 0) return;
  console.error(`Installing gh ${VERSION} for the tests…`);
  mkdirSync(dirname(path), { recursive: true });
  const folder = mkdtempSync(`${path}-`);
  const prefix = join(folder, "prefix");
  const source = ["--override-channels", "--channel", "conda-forge", `gh=${VERSION}`];
  const args = ["create", "--yes", "--quiet", "--prefix", prefix, ...source];
  const { status } = spawnSync("micromamba", args, { stdio: ["ignore", 2, 2] });
  if (status === 0) renameSync(join(prefix, "bin", "gh"), path);
  rmSync(folder, { recursive: true, force: true });
}

/** The path of the `gh` to test with. Ends this process if there is none. */
export function findGh() {
  const { GH_BIN, PATH = "", XDG_CACHE_HOME } = process.env;
  if (GH_BIN) return GH_BIN;
  const cached = join(XDG_CACHE_HOME || join(homedir(), ".cache"), "bestir", `gh-${VERSION}`);
  const found = [cached, ...PATH.split(delimiter).map((folder) => join(folder, "gh"))].find(
    isRecent,
  );
  if (found !== undefined) return found;
  install(cached);
  if (isRecent(cached)) return cached;
  console.error(
    `The tests need the GitHub CLI, gh ${VERSION} or later. Install it, name it in GH_BIN, or install micromamba, with which they fetch it.`,
  );
  process.exit(1);
}

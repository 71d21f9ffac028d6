// `npm test [-- VITEST_ARGS]`: gets all that the tests need, then runs them cut off from the network.
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { findGh } from "./test-gh.mjs";

const root = join(import.meta.dirname, "..");

function run([command, ...args], env = process.env) {
  const { status } = spawnSync(command, args, { cwd: root, env, stdio: "inherit" });
  if (status !== 0) process.exit(status ?? 1);
}

/** The server that `bestir up` would use, or the oldest that it accepts, fetched by the same code. */
async function natsServer(oldest) {
  const { build } = await import("esbuild");
  const folder = mkdtempSync(join(tmpdir(), "bestir-locate-"));
  const outfile = join(folder, "locate.cjs");
  try {
    const entryPoints = [join(root, "services/stack/src/nats-binary/locate.ts")];
    await build({ entryPoints, outfile, bundle: true, platform: "node", logLevel: "error" });
    const finders = (await import(pathToFileURL(outfile).href)).default;
    const locate = oldest ? finders.locateOldestServer : finders.locateNatsServer;
    const { path, version } = await locate({ env: process.env, progress: console.error });
    console.error(`Testing on nats-server ${version}.`);
    return path;
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** The tests run real agent CLIs, which must reach nothing but the scripted model. */
function loopbackOnly() {
  const asRoot = process.getuid() === 0 ? [] : ["--map-current-user", "--keep-caps"];
  const script = 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"';
  const prefix = ["unshare", "--net", ...asRoot, "sh", "-c", script, "sh"];
  if (spawnSync(prefix[0], [...prefix.slice(1), "true"]).status === 0) return prefix;
  console.error("No network namespace can be made here, so the tests run without one.");
  return [];
}

run([process.execPath, "infra/setup.mjs"]);
run([process.execPath, "infra/test-shells.mjs"]);
const args = process.argv.slice(2).filter((arg) => arg !== "--oldest-server");
const server = await natsServer(process.argv.includes("--oldest-server"));
const gh = findGh();
if (args[0] === "--prepare") process.exit(0);
const env = { ...process.env, NATS_SERVER_BIN: server, GH_BIN: gh };
// With `--through SCRIPT` first, that script gives the tests their surroundings instead.
const around = args[0] === "--through" ? [process.execPath, args.splice(0, 2)[1]] : loopbackOnly();
run([...around, "node_modules/.bin/vitest", "run", ...args], env);

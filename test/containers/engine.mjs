// Runs a command with a Docker engine: the one that is running, or else a private one from a script.
// With neither it fails, since a suite that did not run must not look like one that passed.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { NATS_IMAGE, NODE_IMAGE } from "./images.mjs";

const besideCheckout = join(import.meta.dirname, "..", "..", "..", "shared", "bin", "with-docker");
const script = process.env.WITH_DOCKER || besideCheckout;
const succeeds = (...args) => spawnSync("docker", args, { stdio: "ignore" }).status === 0;

function run([command, ...args], env) {
  const { status, error } = spawnSync(command, args, { env, stdio: "inherit" });
  if (error) console.error(`Cannot run ${command}: ${error.message}`);
  process.exit(status ?? 1);
}

const command = process.argv.slice(2);
if (succeeds("info") && succeeds("compose", "version")) run(command, process.env);
if (!existsSync(script)) {
  console.error(
    `These tests need Docker with Compose. Start it, or set WITH_DOCKER to a script that runs a command with an engine (there is no ${script}).`,
  );
  process.exit(1);
}
const server = spawnSync(process.env.NATS_SERVER_BIN, ["--version"], { encoding: "utf8" }).stdout;
console.error(
  `No engine is running, so ${script} starts one. It pulls nothing: ${NODE_IMAGE} and ${NATS_IMAGE} are stand-ins, made from Node ${process.version} and ${server.trim()}.`,
);
run([script, ...command], { ...process.env, NODE_TAGS: NODE_IMAGE, NATS_TAGS: NATS_IMAGE });

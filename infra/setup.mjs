// Takes a fresh clone to a built one: installs if the lockfile changed, then runs turbo tasks.
// With --no-tests it leaves out what only the tests need, which is most of the download.
// It prints only to stderr, so that `npm start -- ls --json` still gives clean output.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { commitOf } from "./commit.mjs";

const root = join(import.meta.dirname, "..");
// `.ci/run` has built this checkout, and its suites run side by side.
if (process.env.BESTIR_BUILT === root) process.exit(0);

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { "no-tests": { type: "boolean" }, "install-only": { type: "boolean" } },
});
const tasks = positionals.length > 0 ? positionals : ["build"];

// `npm install -g` and `npm pack` call this, and their flags are not meant for the checkout.
for (const name of ["global", "location", "dry_run", "json", "allow_scripts"]) {
  delete process.env[`npm_config_${name}`];
}

function run(command, args, { quiet }) {
  const result = spawnSync(command, args, {
    cwd: root,
    env: {
      ...process.env,
      TURBO_TELEMETRY_DISABLED: "1",
      BESTIR_COMMIT: commitOf(root, process.env),
    },
    stdio: quiet ? ["ignore", "pipe", "pipe"] : ["ignore", 2, 2],
    encoding: "utf8",
  });
  if (result.status === 0) return;
  process.stderr.write(`${result.stdout ?? ""}${result.stderr ?? ""}`);
  console.error(`Set-up failed: ${command} ${args.join(" ")} ${result.error?.message ?? ""}`);
  process.exit(1);
}

const stamp = join(root, "node_modules", ".bestir-lockfile");
const lockfile = createHash("sha256")
  .update(readFileSync(join(root, "package-lock.json")))
  .digest("hex");
const wanted = values["no-tests"] ? `${lockfile} without the tests` : lockfile;
if (!existsSync(stamp) || ![lockfile, wanted].includes(readFileSync(stamp, "utf8"))) {
  console.error("Installing dependencies…");
  // @nats-io/nuid asks for Node 22, and npm would warn of that. It works on 20, as every test shows.
  const flags = ["--include=dev", "--no-save", "--no-audit", "--no-fund", "--loglevel=error"];
  const product = ["--workspace=libs", "--workspace=services", "--include-workspace-root"];
  run("npm", ["install", ...flags, ...(values["no-tests"] ? product : [])], { quiet: false });
  writeFileSync(stamp, wanted);
}
if (values["install-only"]) process.exit(0);

run(join(root, "node_modules", ".bin", "turbo"), ["run", ...tasks, "--output-logs=errors-only"], {
  quiet: true,
});

// Takes a fresh clone to a built one: installs if the lockfile changed, then runs turbo tasks.
// It prints only to stderr, so that `npm start -- ls --json` still gives clean output.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { commitOf } from "./commit.mjs";

const root = join(import.meta.dirname, "..");
const tasks = process.argv.length > 2 ? process.argv.slice(2) : ["build"];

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
if (!existsSync(stamp) || readFileSync(stamp, "utf8") !== lockfile) {
  console.error("Installing dependencies…");
  run("npm", ["install", "--include=dev", "--no-save", "--no-audit", "--no-fund"], {
    quiet: false,
  });
  writeFileSync(stamp, lockfile);
}

run(join(root, "node_modules", ".bin", "turbo"), ["run", ...tasks, "--output-logs=errors-only"], {
  quiet: true,
});

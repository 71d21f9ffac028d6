// `npm run test:package`: fetches all that the installs need, then runs them with no network.
// The cache gets none of the tests' own dependencies, so an install that wanted one would fail.
import { execFileSync, spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const root = join(import.meta.dirname, "..", "..");
/** The oldest Node that is supported and the current LTS, each with the npm that it comes with. */
const RUNTIMES = {
  oldest: { node: "20.20.2", npm: "10.8.2" },
  lts: { node: "26.10.0", npm: "11.19.1" },
};
const isAppleSilicon = process.platform === "darwin" && process.arch === "arm64";
const NODE_PACKAGE = `node-${isAppleSilicon ? "bin-" : ""}${process.platform}-${process.arch}`;

const run = (cwd, command, ...args) =>
  execFileSync(command, args, { cwd, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] });
const install = (cwd, ...args) =>
  run(cwd, "npm", "install", "--ignore-scripts", "--no-save", "--loglevel=error", ...args);

const stage = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "bestir-package-")));
try {
  const [{ filename }] = Object.values(
    JSON.parse(run(root, "npm", "pack", "--json", "--loglevel=error", "--pack-destination", stage)),
  );
  fs.renameSync(join(stage, filename), join(stage, "bestir.tgz"));

  for (const [name, { node, npm }] of Object.entries(RUNTIMES)) {
    const packages = [`runtime@npm:${NODE_PACKAGE}@${node}`, `npm@${npm}`];
    install(stage, "--prefix", join(stage, name), "--prefer-offline", ...packages);
  }

  // The files as they are now, committed or not, under a version that tells the two installs apart.
  const source = join(stage, "source");
  for (const file of run(root, "git", "ls-files", "-coz", "--exclude-standard").split("\0")) {
    if (file && fs.existsSync(join(root, file))) fs.cpSync(join(root, file), join(source, file));
  }
  run(source, "npm", "pkg", "set", "version=99.0.0");
  run(source, "git", "init", "--quiet");
  run(source, "git", "add", "--all");
  const author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
  run(source, "git", ...author, "commit", "--quiet", "--no-gpg-sign", "--message=All");
  const product = ["--workspace=libs", "--workspace=services", "--include-workspace-root"];
  install(source, "--cache", join(stage, "cache"), "--include=dev", ...product);
  fs.rmSync(join(source, "node_modules"), { recursive: true });

  const env = {
    ...process.env,
    BESTIR_TEST_STAGE: stage,
    BESTIR_TEST_REGISTRY: run(root, "npm", "config", "get", "registry").trim(),
  };
  const args = ["infra/test.mjs", "--config", "test/package/vitest.config.ts"];
  const options = { cwd: root, env, stdio: "inherit" };
  process.exitCode =
    spawnSync(process.execPath, [...args, ...process.argv.slice(2)], options).status ?? 1;
} finally {
  fs.rmSync(stage, { recursive: true, force: true });
}

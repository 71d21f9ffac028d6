// npm runs this at every install from source. It builds where npm is about to hand the result to a
// user: from a git address, or with `npm install -g .`. A checkout's own install is left to setup.mjs.
import { spawnSync } from "node:child_process";
import { existsSync, lstatSync, mkdirSync, realpathSync, unlinkSync } from "node:fs";
import { join } from "node:path";

const root = realpathSync(join(import.meta.dirname, ".."));
const { env } = process;
const isNpmsClone = /[/\\]tmp[/\\]git-clone[^/\\]*$/.test(root);

/**
 * To prepare a clone, npm runs `npm install` in it, and that inherits `--global`. So it installs no
 * dependency, and puts a link to the clone where the package is about to be unpacked. The clone is
 * then deleted, which would leave a dangling link for an installation. It also clears out whatever
 * npm had unpacked there already, which is why package.json bundles the dependencies.
 */
function undoGlobalLink() {
  const place = join(env.npm_config_global_prefix, "lib", "node_modules", env.npm_package_name);
  if (!existsSync(place) || !lstatSync(place).isSymbolicLink()) return;
  if (realpathSync(place) !== root) return;
  unlinkSync(place);
  mkdirSync(place);
}

// In a clone, any install calls this too. The call that counts is the last, as npm packs it.
const isInnerInstall =
  env.npm_config_local_prefix && realpathSync(env.npm_config_local_prefix) === root;
const isGlobal = env.npm_config_global === "true" || env.npm_config_location === "global";
if (isNpmsClone ? !isInnerInstall : isGlobal) {
  if (isNpmsClone && isGlobal) undoGlobalLink();
  const args = [join(root, "infra", "setup.mjs"), "--no-tests", "build", "declarations"];
  process.exitCode = spawnSync(process.execPath, args, { stdio: "inherit" }).status ?? 1;
}

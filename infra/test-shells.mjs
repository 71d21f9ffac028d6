// The shell hooks are tested in real shells. This installs the ones that are missing, where it can.
// It prints only to stderr.
import { spawnSync } from "node:child_process";

const SHELLS = ["bash", "zsh", "fish"];
/** How long to wait for another apt, such as an automatic update, to let go of its lock. */
const APT_LOCK_WAIT_SECONDS = 120;

const succeeds = (command, ...args) => spawnSync(command, args, { stdio: "ignore" }).status === 0;
const missingShells = () => SHELLS.filter((shell) => !succeeds(shell, "--version"));

function install(shells) {
  const isRoot = process.getuid?.() === 0;
  if (!succeeds("apt-get", "--version") || !(isRoot || succeeds("sudo", "-n", "true"))) return;
  console.error(`Installing ${shells.join(" and ")} for the tests…`);
  const [command, ...prefix] = [
    ...(isRoot ? [] : ["sudo", "-n"]),
    ...["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"],
    ...["-o", `DPkg::Lock::Timeout=${APT_LOCK_WAIT_SECONDS}`],
  ];
  const apt = (...args) =>
    spawnSync(command, [...prefix, ...args], { stdio: ["ignore", "ignore", 2] });
  // One broken source fails the update, and the install may work all the same.
  apt("update");
  apt("install", "--yes", "--no-install-recommends", ...shells);
}

const wanted = missingShells();
if (wanted.length > 0) {
  install(wanted);
  const missing = missingShells();
  if (missing.length > 0) {
    const installer = process.platform === "darwin" ? "brew install" : "sudo apt-get install";
    console.error(`The tests need more shells. Run: ${installer} ${missing.join(" ")}`);
    process.exit(1);
  }
}

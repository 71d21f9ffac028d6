import { spawnSync } from "node:child_process";

/** How long to wait for another apt, such as an automatic update, to let go of its lock. */
const APT_LOCK_WAIT_SECONDS = 120;

export const succeeds = (command, ...args) =>
  spawnSync(command, args, { stdio: "ignore" }).status === 0;

/** Installs what the tests need with apt: as root, or by sudo if BESTIR_TEST_SUDO=1 allows that. */
export function tryToInstall(packages) {
  const isRoot = process.getuid?.() === 0;
  if (!succeeds("apt-get", "--version") || !(isRoot || process.env.BESTIR_TEST_SUDO === "1"))
    return;
  console.error(`Installing ${packages.join(" and ")} for the tests…`);
  const [command, ...prefix] = [
    ...(isRoot ? [] : ["sudo"]),
    ...["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"],
    ...["-o", `DPkg::Lock::Timeout=${APT_LOCK_WAIT_SECONDS}`],
  ];
  const apt = (...args) =>
    spawnSync(command, [...prefix, ...args], { stdio: ["ignore", "ignore", 2] });
  // One broken source fails the update, and the install may work all the same.
  apt("update");
  apt("install", "--yes", "--no-install-recommends", ...packages);
}

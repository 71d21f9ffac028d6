// The shell hooks are tested in real shells. This installs the ones that are missing, where it can.
// It prints only to stderr.
import { succeeds, tryToInstall } from "./apt.mjs";

// Where there is apt, the fetch of nats-server is tested against a mirror that gpg signs.
const SHELLS = ["bash", "zsh", "fish", ...(succeeds("apt-get", "-v") ? ["gpg", "gpg-agent"] : [])];
/** Claude Code's sandbox needs these on Linux. Each package is named with the way to try it. */
const SANDBOX =
  process.platform === "linux"
    ? { bubblewrap: ["bwrap", "--version"], socat: ["socat", "-V"] }
    : {};
const PROGRAMS = {
  ...Object.fromEntries(SHELLS.map((shell) => [shell, [shell, "--version"]])),
  ...SANDBOX,
};

const missingShells = () => Object.keys(PROGRAMS).filter((name) => !succeeds(...PROGRAMS[name]));

const wanted = missingShells();
if (wanted.length > 0) {
  tryToInstall(wanted);
  const missing = missingShells();
  if (missing.length > 0) {
    const installer = process.platform === "darwin" ? "brew install" : "sudo apt-get install";
    console.error(`The tests need more programs. Run: ${installer} ${missing.join(" ")}`);
    process.exit(1);
  }
}

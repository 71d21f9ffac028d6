// The shell hooks are tested in real shells. This installs the ones that are missing, where it can.
// It prints only to stderr.
import { succeeds, tryToInstall } from "./apt.mjs";

const SHELLS = ["bash", "zsh", "fish"];

const missingShells = () => SHELLS.filter((shell) => !succeeds(shell, "--version"));

const wanted = missingShells();
if (wanted.length > 0) {
  tryToInstall(wanted);
  const missing = missingShells();
  if (missing.length > 0) {
    const installer = process.platform === "darwin" ? "brew install" : "sudo apt-get install";
    console.error(`The tests need more shells. Run: ${installer} ${missing.join(" ")}`);
    process.exit(1);
  }
}

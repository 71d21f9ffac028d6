// infra/test.mjs for what needs a browser: installs Chromium first if there is none, where it can.
import { tryToInstall } from "./apt.mjs";
import { findChromium } from "./chromium.mjs";

if (findChromium() === undefined) tryToInstall(["chromium", "fonts-dejavu-core"]);
if (findChromium() === undefined) {
  console.error("The tests need a browser. Install Chromium, or name one in CHROMIUM_BIN.");
  process.exit(1);
}
await import("./test.mjs");

import * as fs from "node:fs";
import { join } from "node:path";
import { ROOT } from "../support/fleet.ts";

/**
 * Copies the built services into `folder`, and rewrites lines of the copy. Each edit is a service,
 * the text to find in its bundle, and what to put there. Gives the path of that build's `bestir`.
 */
export function buildWith(folder, edits) {
  for (const service of fs.readdirSync(join(ROOT, "services"))) {
    const dist = join("services", service, "dist");
    if (fs.existsSync(join(ROOT, dist)))
      fs.cpSync(join(ROOT, dist), join(folder, dist), { recursive: true });
  }
  fs.copyFileSync(join(ROOT, "package.json"), join(folder, "package.json"));
  fs.symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));

  for (const [service, before, after] of edits) {
    const dist = join(folder, "services", service, "dist");
    let found = 0;
    for (const name of fs.readdirSync(dist)) {
      const parts = fs.readFileSync(join(dist, name), "utf8").split(before);
      found += parts.length - 1;
      fs.writeFileSync(join(dist, name), parts.join(after));
    }
    if (found !== 1) throw new Error(`The ${service} bundle has ${found} of: ${before}`);
  }
  return join(folder, "services/cli/dist/main.js");
}

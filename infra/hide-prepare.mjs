// `hide-prepare.mjs on|off`, around `npm pack`. A tarball is built already, yet npm would warn
// whoever installs it of the `prepare` script, so it is packed with that under another name.
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const path = join(import.meta.dirname, "..", "package.json");
const name = process.argv[2] === "on" ? '"prepare:packed":' : '"prepare":';
writeFileSync(`${path}.new`, readFileSync(path, "utf8").replace(/"prepare(:packed)?":/, name));
renameSync(`${path}.new`, path);

// `npm start -- ARGS`: sets the checkout up, then runs `bestir ARGS` as if typed in the caller's shell.
import { spawnSync } from "node:child_process";
import { delimiter, join, sep } from "node:path";
import { pathToFileURL } from "node:url";

const setup = spawnSync(process.execPath, [join(import.meta.dirname, "setup.mjs"), "--no-tests"], {
  stdio: "inherit",
});
if (setup.status !== 0) process.exit(1);

// Agents inherit this environment. What npm added to it would point their own npm commands at this
// checkout, and would put the Claude Code that the tests use in front of the user's.
const addedByNpm = (folder) =>
  folder.endsWith(`${sep}node_modules${sep}.bin`) || folder.endsWith(`${sep}node-gyp-bin`);
if (process.env.INIT_CWD !== undefined) process.chdir(process.env.INIT_CWD);
for (const name of Object.keys(process.env)) {
  if (name.startsWith("npm_") || name === "INIT_CWD") delete process.env[name];
}
const folders = (process.env.PATH ?? "").split(delimiter);
process.env.PATH = folders
  .slice(folders.findIndex((folder) => !addedByNpm(folder)))
  .join(delimiter);

process.argv[1] = join(import.meta.dirname, "..", "services", "cli", "dist", "main.js");
await import(pathToFileURL(process.argv[1]).href);

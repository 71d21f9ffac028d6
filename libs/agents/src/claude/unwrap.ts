// Claude Code puts a background hook's words in a `<system-reminder>`, then puts that in another and
// escapes the inner one's closing tag. A hooks module takes the inner one off. The outer one, which
// says that this is not the user speaking, is added later and stays.
//
// It is a plugin of its own, so that where modules are off or unknown, wakes still arrive.
import { join } from "node:path";
import { writeLaunchFile } from "../launch.ts";

const WRAPPED_WAKE =
  /^(<task-notification>\n<summary>Message from Bestir<\/summary>\n<\/task-notification>\n)<system-reminder>\n(.*)\n<\/system-reminder>$/s;

const MODULE = `export function register(on) {
  on("prompt.submit", { origin: { kind: "task-notification" } }, ($, event, next) =>
    next({ ...event, text: event.text.replace(${WRAPPED_WAKE}, "$1$2") }),
  );
}
`;

/** Writes the plugin into a launch's folder, and gives its path. */
export async function writeUnwrapPlugin(folder: string): Promise<string> {
  const path = join(folder, "unwrap-plugin");
  await Promise.all([
    writeLaunchFile(path, ".claude-plugin/plugin.json", JSON.stringify({ name: "bestir-unwrap" })),
    writeLaunchFile(path, "hooks/hooks.json", JSON.stringify({ modules: ["./unwrap.js"] })),
    writeLaunchFile(path, "hooks/unwrap.js", MODULE),
  ]);
  return path;
}

import { readFile } from "node:fs/promises";

/** Empty on a system without /proc, and for a process that is gone or is another user's. */
async function wordsOf(pid: number, file: "environ" | "cmdline"): Promise<string[]> {
  const text = await readFile(`/proc/${pid}/${file}`, "utf8").catch(() => "");
  return text.split("\0").filter((word) => word !== "");
}

/** What an rc file or `NAME=value agent` has set shows only here. Null if it cannot be read. */
export async function environmentOf(pid: number): Promise<NodeJS.ProcessEnv | null> {
  const pairs = (await wordsOf(pid, "environ")).map((word) => word.split(/=(.*)/s, 2));
  return pairs.length === 0 ? null : Object.fromEntries(pairs);
}

/** They may hold secrets. */
export async function argumentsOf(pid: number): Promise<string[]> {
  return (await wordsOf(pid, "cmdline")).slice(1);
}

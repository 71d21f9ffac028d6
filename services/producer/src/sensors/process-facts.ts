import { readFile, realpath } from "node:fs/promises";
import { commandLineOf } from "@bestir/machine";
import { PATH_LENGTH_MAX } from "@bestir/protocol";

/** What an rc file or `NAME=value agent` has set shows only here. Null if it cannot be read. */
export async function environmentOf(pid: number): Promise<NodeJS.ProcessEnv | null> {
  const text = await readFile(`/proc/${pid}/environ`, "utf8").catch(() => "");
  const pairs = text
    .split("\0")
    .filter(Boolean)
    .map((word) => word.split(/=(.*)/s, 2));
  return pairs.length === 0 ? null : Object.fromEntries(pairs);
}

/** They may hold secrets. */
export async function argumentsOf(pid: number): Promise<string[]> {
  return (await commandLineOf(pid)).slice(1);
}

/** The folder that a process is in, if that can be read and is not `known` under another name. */
export async function folderOtherThan(known: string, pid: number): Promise<string | null> {
  const [real, actual] = await Promise.all(
    [known, `/proc/${pid}/cwd`].map((path) => realpath(path).catch(() => null)),
  );
  return actual && actual !== real && actual.length <= PATH_LENGTH_MAX ? actual : null;
}

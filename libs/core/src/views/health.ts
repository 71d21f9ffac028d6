import type { HostView } from "@bestir/protocol";
import { listOf } from "../text.ts";

const HOST_PARTS: readonly string[] = ["pty-host", "producer", "runner"];

/** What is down, in a sentence for each kind of trouble. `status` is that of the asker's machine. */
export function troublesOf(
  status: { readonly missing: readonly string[]; readonly stuck: readonly string[] },
  hosts: readonly HostView[],
): string[] {
  // A gateway in a container of its own is on no host, and is not meant to have these beside it.
  const isOnHost = !HOST_PARTS.every((part) => status.missing.includes(part));
  const missing = status.missing.filter((part) => isOnHost || !HOST_PARTS.includes(part));
  // A laptop that sleeps with nothing to do is no trouble.
  const silent = hosts.filter(({ state, sessions }) => state === "unknown" && sessions > 0);
  const line = (words: string, names: readonly string[]): string[] =>
    names.length === 0 ? [] : [`${words}: ${listOf(names)}.`];
  return [
    ...line("Not running", missing),
    ...line("Stuck", status.stuck),
    ...line(
      "No answer from host",
      silent.map(({ name }) => name),
    ),
  ];
}

import { checksClaimId } from "@bestir/protocol";
import type { JetStreamManager } from "@nats-io/jetstream";
import type { Bus } from "./connection.ts";
import { managerOf } from "./jetstream.ts";
import { ITEMS, type StreamName, WAKES } from "./stores.ts";

const CLAIMS = { name: "KV_claims", subjects: "$KV.claims.>" } as const;

/**
 * In this order, even a reader that knew nothing of retirement would never find a source without
 * its wake, and mint that again, or a wake without its receipt, and deliver that again.
 */
const STEPS: readonly { stream: StreamName; tail: string }[] = [
  // An entry whose item has no dispatch is the source of nothing.
  { stream: ITEMS, tail: ".*.dispatch" },
  { stream: WAKES, tail: ".>" },
  { stream: ITEMS, tail: ".>" },
  { stream: CLAIMS, tail: "" },
];

/**
 * Removes all that the bus still holds of retired sessions. It asks the bus what that is, so it
 * finishes whatever an earlier call left undone.
 */
export async function purgeRetired(bus: Bus, retired: ReadonlySet<string>): Promise<void> {
  if (retired.size === 0) return;
  const manager = await managerOf(bus);
  // A session that is retired meanwhile must not join in at a later step.
  const sessions = new Set([...retired, ...[...retired].map(checksClaimId)]);
  for (const { stream, tail } of STEPS) {
    for (const prefix of await prefixesOf(manager, stream, tail, sessions)) {
      await manager.streams.purge(stream.name, { filter: prefix + tail });
    }
  }
}

/** In each of these streams, a subject goes on with the host and the session. */
async function prefixesOf(
  manager: JetStreamManager,
  { name, subjects }: StreamName,
  tail: string,
  sessions: ReadonlySet<string>,
): Promise<Set<string>> {
  const pattern = subjects.replace(">", "*.*");
  const { state } = await manager.streams.info(name, { subjects_filter: pattern + tail });
  const length = pattern.split(".").length;
  const prefixes = new Set<string>();
  for (const subject of Object.keys(state.subjects ?? {})) {
    const tokens = subject.split(".", length);
    // A session could be given the id `retirement`, and the marks must outlast it.
    if (tokens.at(-2) !== "_" && sessions.has(tokens.at(-1) ?? "")) prefixes.add(tokens.join("."));
  }
  return prefixes;
}

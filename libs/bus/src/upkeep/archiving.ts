// Archiving has three steps, and after a crash at any of them the next sweep goes on.
//
// 1. Each group's messages are copied to `ARCHIVE`, where nothing refers to them yet.
// 2. A mark that names the groups is stored in `ITEMS`, only if nothing has named one of their
//   sessions since the copy was begun. Every reader then forgets them. An entry behind the mark
//   brings its group back, and counts for nothing if its subject is in the archive.
// 3. Their messages are purged from the logs, as a prune's are.
import {
  archivedGroup,
  archivedGroups,
  type Linked,
  linksIn,
  listedSession,
  listedWake,
  type Session,
} from "@bestir/core";
import { newId } from "@bestir/machine";
import {
  type ArchivedGroup,
  type ArchiveMark,
  archiveKey,
  archiveMarkSubject,
  checksClaimId,
  FORMAT_VERSION,
  Unavailable,
} from "@bestir/protocol";
import type { JetStreamManager } from "@nats-io/jetstream";
import type { Bus } from "../connection/bus.ts";
import type { Replica } from "../readers/replica.ts";
import { NeverStill } from "../stores/jetstream.ts";
import { CLAIMS, ITEMS, type StoredMessage, type StreamName, WAKES } from "../stores/stores.ts";
import { type LogName, MARK_PREFIX } from "./census.ts";
import { countsOf, PURGING } from "./integrity.ts";
import { type BucketCounts, changeManifest, type Manifest } from "./manifest.ts";

/**
 * A mark's id begins with the place of the mark before it, and it is stored only right behind that
 * one. So once there is a later mark, what no mark names is of no use to anybody.
 */
function markBefore(key: string): number {
  return Number.parseInt(key, 10);
}

/** The first two steps. Gives the groups that are now in the archive. */
export async function archiveGroups(
  bus: Bus,
  replica: Replica,
  groups: readonly Linked[],
): Promise<ArchivedGroup[]> {
  const { ledger, census } = replica;
  const { lastMark } = census;
  const id = `${lastMark}-${newId()}`;
  const wakesThrough = census.placeIn("WAKES");
  const placesIn = (log: LogName, sessions: readonly Session[]): number[] =>
    sessions.flatMap((session) => census.sessionsIn(log).get(session.id)?.places ?? []);
  const versionOf = (group: Linked): number =>
    group.reduce(
      (sum, session) => sum + (census.sessionsIn("ITEMS").get(session.id)?.places.length ?? 0),
      linksIn(ledger, group),
    );
  const copies = groups.map((group) => ({
    group,
    version: versionOf(group),
    stored: archivedGroup(ledger, group),
    sessions: group.map(listedSession),
    wakes: group
      .flatMap((one) => [...one.wakes.values()].map((wake) => listedWake(ledger, one, wake)))
      .sort((a, b) => a.seq - b.seq),
    earlier: group.map(({ id }) => ({ id, key: ledger.archived.get(id)?.group.key })),
  }));

  const places = {
    ITEMS: placesIn("ITEMS", groups.flat()),
    WAKES: placesIn("WAKES", groups.flat()),
  };
  const inLogs = bySession([
    ...(await bus.direct.messagesAt(ITEMS, places.ITEMS)),
    ...(await bus.direct.messagesAt(WAKES, places.WAKES)),
  ]);
  const { archive } = bus.direct;
  const written: { group: Linked; version: number; stored: ArchivedGroup }[] = [];
  for (const { group, version, stored, sessions, wakes, earlier } of copies) {
    const key = archiveKey(id, stored);
    const messages = [
      ...(await archivedBefore(bus, earlier)),
      ...group.flatMap((session) => inLogs.get(session.id) ?? []),
    ].sort((a, b) => a.seq - b.seq);
    let parts = await archive.write(key, "sessions", sessions);
    if (wakes.length > 0) parts += await archive.write(key, "wakes", wakes);
    parts += await archive.write(key, "log", messages);
    written.push({ group, version, stored: { ...stored, parts } });
  }

  let archived: ArchivedGroup[] = [];
  const decide = (): ArchiveMark | null => {
    const unchanged = written.filter(({ group, version }) => versionOf(group) === version);
    archived = census.lastMark === lastMark ? unchanged.map(({ stored }) => stored) : [];
    const header = { v: FORMAT_VERSION, type: "archive", id, at: Date.now() } as const;
    return archived.length === 0 ? null : { ...header, wakesThrough, groups: archived };
  };
  await replica.mark(decide).catch((error: unknown) => {
    // After any other failure the mark may have been stored, so the copies must stay.
    if (!(error instanceof NeverStill)) throw error;
    archived = [];
  });
  if (archived.length === 0) await archive.remove(`${id}.*`);
  return archived;
}

/** What the archive has of these sessions, each of which is under `key` if it is there at all. */
export async function archivedBefore(
  bus: Bus,
  sessions: readonly { id: string; key: string | undefined }[],
): Promise<StoredMessage[]> {
  const found: StoredMessage[][] = [];
  for (const key of new Set(sessions.flatMap((session) => session.key ?? []))) {
    const messages = await bus.stores.archived(key);
    if (messages === null) throw new Unavailable(`the archive no longer has ${key}`);
    const own = bySession(messages);
    for (const session of sessions) if (session.key === key) found.push(own.get(session.id) ?? []);
  }
  return found.flat();
}

function bySession(messages: readonly StoredMessage[]): Map<string, StoredMessage[]> {
  const sessions = new Map<string, StoredMessage[]>();
  for (const message of messages) {
    const id = message.subject.split(".", 3)[2] ?? "";
    const own = sessions.get(id) ?? [];
    own.push(message);
    sessions.set(id, own);
  }
  return sessions;
}

/**
 * In this order, even a reader that knew nothing of retirement would never find a source without
 * its wake, and mint that again, or a wake without its receipt, and deliver that again.
 */
const STEPS: readonly { stream: StreamName; tail: string; log?: LogName }[] = [
  // An entry whose item has no dispatch is the source of nothing.
  { stream: ITEMS, tail: ".*.dispatch", log: "ITEMS" },
  { stream: WAKES, tail: ".>", log: "WAKES" },
  { stream: ITEMS, tail: ".>", log: "ITEMS" },
  { stream: CLAIMS, tail: "" },
];

/**
 * Removes all that the bus still holds of retired sessions, and all that the logs still hold of
 * archived ones. It asks the bus what that is, so it finishes whatever an earlier call left undone.
 */
export async function purgeMarked(bus: Bus, replica: Replica): Promise<void> {
  const manager = await bus.direct.manager();
  const withClaims = (manifest: Manifest, counts: BucketCounts): Manifest => ({
    ...manifest,
    buckets: { ...manifest.buckets, [CLAIMS.name]: counts },
  });
  // It is taken after the manifest is read, so it never takes the place of a later one.
  const { checkpoint } = await changeManifest(bus, async (manifest) => {
    const next = { ...manifest, checkpoint: await replica.checkpoint() };
    return next.checkpoint.mark === 0 ? next : withClaims(next, PURGING);
  });
  if (checkpoint === undefined || checkpoint.mark === 0) return;

  const { bounds, retired, marks } = replica.census.removable(checkpoint.mark);
  const claims = new Set([...retired, ...retired.map(checksClaimId)]);
  for (const { stream, tail, log } of STEPS) {
    for (const [prefix, id] of await prefixesOf(manager, stream, tail, log ? bounds : claims)) {
      // What lands after the checkpoint is left for the next one.
      const limit = log && { seq: Math.min(bounds.get(id)?.[log] ?? 0, checkpoint[log].end) + 1 };
      // To the server, a limit of 1 is none.
      if (limit?.seq === 1) continue;
      await manager.streams.purge(stream.name, { filter: prefix + tail, ...limit });
    }
  }
  const stored = await bus.direct.info(ITEMS.name, { subjects_filter: archiveMarkSubject("*") });
  for (const mark of marks) if (stored.state.subjects?.[mark]) await bus.direct.purge(ITEMS, mark);
  await removeUnusedGroups(bus, replica);
  await changeManifest(bus, async (manifest) =>
    // After a later mark, another wake-router may still be purging.
    manifest.checkpoint?.mark === checkpoint.mark
      ? withClaims(manifest, await countsOf(bus, CLAIMS))
      : manifest,
  );
}

/** Those that were pruned or archived anew, and those whose mark was never stored and now cannot be. */
async function removeUnusedGroups(bus: Bus, replica: Replica): Promise<void> {
  const keys = await bus.direct.archive.keys();
  // A mark that cannot be read here may name any of them.
  if (replica.setAside.some(({ subject }) => subject.startsWith(MARK_PREFIX))) return;
  const used = new Set(archivedGroups(replica.ledger).map(({ key }) => key));
  const unused = keys.filter((key) => !used.has(key) && markBefore(key) < replica.census.lastMark);
  for (const key of unused) await bus.direct.archive.remove(key);
}

/** In each of these streams, a subject goes on with the host and the session. Gives each one's session. */
async function prefixesOf(
  manager: JetStreamManager,
  { name, subjects }: StreamName,
  tail: string,
  sessions: { has(id: string): boolean },
): Promise<Map<string, string>> {
  const pattern = subjects.replace(">", "*.*");
  const { state } = await manager.streams.info(name, { subjects_filter: pattern + tail });
  const length = pattern.split(".").length;
  const prefixes = new Map<string, string>();
  for (const subject of Object.keys(state.subjects ?? {})) {
    const tokens = subject.split(".", length);
    const id = tokens.at(-1) ?? "";
    // A session could be given the id `retirement`, and the marks must outlast it.
    if (tokens.at(-2) !== "_" && sessions.has(id)) prefixes.set(tokens.join("."), id);
  }
  return prefixes;
}

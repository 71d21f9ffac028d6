// Archiving has three steps, and after a crash at any of them the next sweep goes on.
//
// 1. Each group's messages are copied to `ARCHIVE`, where nothing refers to them yet.
// 2. A mark that names the groups is stored in `ITEMS`, only if nothing has named one of their
//   sessions since the copy was begun. Every reader then forgets them. An entry behind the mark
//   brings its group back, and counts for nothing if its subject is in the archive.
// 3. Their messages are purged from the logs, as a prune's are.
import {
  archivedGroup,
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
  FORMAT_VERSION,
  Unavailable,
} from "@bestir/protocol";
import type { Bus } from "../connection/bus.ts";
import type { Replica } from "../readers/replica.ts";
import { NeverStill } from "../stores/jetstream.ts";
import { ITEMS, type StoredMessage, WAKES } from "../stores/stores.ts";
import type { LogName } from "./census.ts";

/**
 * A mark's id begins with the place of the mark before it, and it is stored only right behind that
 * one. So once there is a later mark, what no mark names is of no use to anybody.
 */
export function markBefore(key: string): number {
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

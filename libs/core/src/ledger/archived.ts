// What the ledger keeps of the sessions whose past is in the archive.
import {
  type ArchivedGroup,
  type ArchivedSession,
  type ArchiveMark,
  archiveKey,
  type Entry,
} from "@bestir/protocol";

export interface Group extends ArchivedGroup {
  readonly key: string;
  readonly wakesThrough: number;
  /** The subjects that its entries had, while the ledger holds its sessions. Otherwise null. */
  subjects: Set<string> | null;
  /** Whether the log goes on with it. If not, the ledger may forget its sessions at any time. */
  isReopened: boolean;
}

export function isInMemory({ subjects }: Group): boolean {
  return subjects !== null;
}

export interface Archived {
  readonly row: ArchivedSession;
  readonly group: Group;
}

/** What was decided on is not in memory. Whoever catches this recalls the session, and begins again. */
export class NotInMemory extends Error {
  readonly session: string;

  constructor(session: string) {
    super(`session ${session} has been archived`);
    this.session = session;
  }
}

/** Why a message counts for nothing that could be stored only because its subject was archived. */
export const REPEAT = "its subject is taken in the archive";

export function groupsOf({ id, wakesThrough, groups }: ArchiveMark): Group[] {
  return groups.map((group) => {
    return {
      ...group,
      key: archiveKey(id, group),
      wakesThrough,
      subjects: null,
      isReopened: false,
    };
  });
}

/** The sessions that have to be in memory for the entry to be applied. */
export function namedIn(entry: Entry): string[] {
  if (entry.type === "wait" && entry.on.kind === "session") return [entry.session, entry.on.id];
  if (entry.type !== "dispatch" || entry.spec === undefined) return [entry.session];
  const { parent, supersedes, after = [] } = entry.spec;
  return [entry.session, ...[parent, supersedes].flatMap((id) => id ?? []), ...after];
}

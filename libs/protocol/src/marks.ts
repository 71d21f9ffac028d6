// The two marks that take closed trees out of the logs. Archived ones move to the `ARCHIVE` stream, so
// that no service replays them and the server holds no subject for each of their entries.
import * as z from "zod";
import { EnvironmentId } from "./environment.ts";
import { FORMAT_VERSION } from "./format.ts";
import { EntryId, HostName, SessionId } from "./ids.ts";
import { SessionFacts, WakeFacts } from "./stats.ts";
import { SessionStatus, SessionView, WakeView } from "./views.ts";

/** The groups of one mark together, as JSON. A group that is larger by itself stays in the logs. */
export const ARCHIVE_MARK_SIZE_MAX_BYTES = 700 * 1024;
/** In one mark, which fits a bus message even with the longest ids. A larger tree is never pruned. */
export const RETIRED_SESSIONS_MAX = 10_000;

/** What stays in memory of an archived session: enough to find it, and to know that it is needed. */
export const ArchivedSession = z.object({
  id: SessionId,
  name: z.string(),
  host: HostName,
  parent: SessionId.nullable(),
  /** The place that its first dispatch had. */
  seq: z.number(),
  status: SessionStatus,
  /** The conversation that it took over. */
  brought: z.string().optional(),
  /** The addresses of the issues that it planned. */
  issues: z.array(z.string()).optional(),
  /** Its caller's environment, if no launch has used that up. */
  environment: EnvironmentId.optional(),
});
export type ArchivedSession = z.infer<typeof ArchivedSession>;

/** Trees that name each other, by `after`, a wait or superseding, can be replayed only together. */
export const ArchivedGroup = z.object({
  sessions: z.array(ArchivedSession).min(1),
  /** How many messages it takes in the archive. */
  parts: z.number(),
  /** When its last entry was stored, on the bus's clock. */
  storedAt: z.number(),
  /** Its last activity. Null if it has a dead wake or work that has not landed, which never gets old. */
  activeAt: z.number().nullable(),
  /** The places that its wakes had, and how many are in each state. */
  wakes: z
    .object({ first: z.number(), last: z.number(), states: z.record(z.string(), z.number()) })
    .nullable(),
});
export type ArchivedGroup = z.infer<typeof ArchivedGroup>;

/**
 * The mark in `ITEMS` which says that the archive has all that these sessions had before it, and all
 * their wakes up to the place `wakesThrough`. Later entries go on from there.
 */
export const ArchiveMark = z.object({
  v: z.literal(FORMAT_VERSION),
  type: z.literal("archive"),
  id: EntryId,
  at: z.number(),
  wakesThrough: z.number(),
  groups: z.array(ArchivedGroup).min(1),
});
export type ArchiveMark = z.infer<typeof ArchiveMark>;

/** Beside its messages, a group has its lines of each listing, so that a listing replays nothing. */
export const ListedSession = z.object({ view: SessionView, facts: SessionFacts });
export type ListedSession = z.infer<typeof ListedSession>;
export const ListedWake = z.object({ seq: z.number(), view: WakeView, facts: WakeFacts });
export type ListedWake = z.infer<typeof ListedWake>;

/** Like a retirement mark's, it is under a name that no host can have. */
export function archiveMarkSubject(id: string): string {
  return `item._.archive.${id}`;
}

/** What a group is stored under. */
export function archiveKey(mark: string, { sessions }: Pick<ArchivedGroup, "sessions">): string {
  return `${mark}.${sessions[0]?.id}`;
}

/**
 * The mark in `ITEMS` from which on these sessions are gone for every reader and writer. It is never
 * removed, so their ids, and the keys behind them, stay taken.
 */
export const Retirement = z.object({
  v: z.literal(FORMAT_VERSION),
  type: z.literal("retirement"),
  id: EntryId,
  at: z.number(),
  /** Whole trees. */
  sessions: z.array(SessionId).min(1),
});
export type Retirement = z.infer<typeof Retirement>;

/** No host can be called `_`, so no host's credential can write a mark. */
export function retirementSubject(id: string): string {
  return `item._.retirement.${id}`;
}

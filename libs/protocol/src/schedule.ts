import * as z from "zod";
import { launch, Prompt } from "./fields.ts";
import { FORMAT_VERSION } from "./format.ts";
import { EntryId, HostName, SessionId } from "./ids.ts";
import { IssueLabel, work } from "./landing.ts";
import { NAME_LENGTH_MAX, PAGE_ROWS_MAX } from "./limits.ts";
import { Exits, Terms } from "./terms.ts";
import { SessionStatus } from "./views.ts";
import { WorktreeRequest } from "./worktree.ts";

/** All of them fit one reply. */
export const SCHEDULES_MAX = PAGE_ROWS_MAX;
const INTERVAL_MIN_MS = 1_000;
const INTERVAL_MAX_MS = 366 * 24 * 60 * 60 * 1_000;
const CRON_LENGTH_MAX = 256;
const TIMEZONE_LENGTH_MAX = 64;

/** A schedule's key in the `control` bucket is this, then its name. */
export const SCHEDULE_KEY_PREFIX = "schedule.";

export const ScheduleName = z
  .string()
  .regex(
    new RegExp(`^[A-Za-z0-9][\\w-]{0,${NAME_LENGTH_MAX - 1}}$`),
    `A schedule's name is 1 to ${NAME_LENGTH_MAX} letters, digits, dashes and underscores, like nightly-tests.`,
  );

const INTERVAL_RULE = "An interval is from 1s to 366d. Choose another --every.";

export const Cadence = z.discriminatedUnion("kind", [
  z.looseObject({
    kind: z.literal("interval"),
    everyMs: z.number().min(INTERVAL_MIN_MS, INTERVAL_RULE).max(INTERVAL_MAX_MS, INTERVAL_RULE),
  }),
  z.looseObject({
    kind: z.literal("cron"),
    expression: z.string().max(CRON_LENGTH_MAX),
    /** Always named, so that routers in different zones agree on the ticks. */
    timezone: z.string().max(TIMEZONE_LENGTH_MAX),
  }),
]);
export type Cadence = z.infer<typeof Cadence>;

/** What a person asks a schedule to do. */
export const ScheduleRequest = z.object({
  cadence: Cadence,
  host: HostName,
  ...launch,
  worktree: WorktreeRequest.optional(),
  ...work,
  /** Each tick makes a plan of the new issues with this label, and the prompt goes to all its tasks. */
  issues: IssueLabel.optional(),
  prompt: Prompt,
  ...Terms.shape,
});

/** The same as it is stored. Intervals are counted from `addedAt`. */
export const SchedulePlan = z.looseObject({
  ...ScheduleRequest.shape,
  exits: Exits.partial().loose().optional(),
  addedAt: z.number(),
});
export type SchedulePlan = z.infer<typeof SchedulePlan>;

/** A tick, in Unix milliseconds, and the session that is its run. */
const run = { tick: z.number(), session: SessionId };
/** A tick that has no run, and why. */
const miss = { tick: z.number(), reason: z.string() };

/** One value in the `control` bucket. Every write to it is a compare-and-set. */
export const Schedule = z.looseObject({
  v: z.literal(FORMAT_VERSION),
  /** The id of the request that last added or removed it, by which a repeat is known. */
  change: EntryId,
  /** Null once it is removed. The rest stays, so that a namesake does not overlap its last run. */
  plan: SchedulePlan.nullable(),
  /** No tick up to this time is still owed a run. */
  settledThrough: z.number(),
  /** Written before the dispatch, so that whoever comes after a crash starts this run and no other. */
  starting: z.looseObject(run).nullable(),
  lastRun: z.looseObject(run).nullable(),
  /** The latest since the last run. */
  missed: z.looseObject(miss).nullable(),
});
export type Schedule = z.infer<typeof Schedule>;

/** A value that is damaged, or from a newer Bestir, is still there to be listed and removed. */
export const StoredSchedule = Schedule.or(z.unknown().transform(() => "unreadable" as const));
export type StoredSchedule = z.infer<typeof StoredSchedule>;

/** A schedule, as `schedule ls` gives it. */
export const ScheduleView = z.object({
  name: z.string(),
  cadence: Cadence,
  host: HostName,
  agent: z.string(),
  cwd: z.string(),
  /** The start of the prompt, on one line. */
  summary: z.string(),
  /** Null if there will never be another. */
  nextTick: z.number().nullable(),
  lastRun: z.object({ ...run, status: SessionStatus }).nullable(),
  missed: z.object(miss).nullable(),
});
export type ScheduleView = z.infer<typeof ScheduleView>;

export const ScheduleRow = ScheduleView.or(
  z.object({ name: z.string(), unreadable: z.literal(true) }),
);
export type ScheduleRow = z.infer<typeof ScheduleRow>;

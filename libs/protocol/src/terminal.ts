import * as z from "zod";
import { HostName } from "./ids.ts";

export const TERMINAL_FORMAT_VERSION = 1;
export const PATH_LENGTH_MAX = 4096;
export const COMMAND_LENGTH_MAX = 4096;
/** For names, titles, addresses and error texts. */
export const LABEL_LENGTH_MAX = 1024;
export const CHECK_RUNS_MAX = 200;
/** Only this much of a command line is read. A pasted prompt can run to megabytes. */
export const TYPED_LINE_LENGTH_MAX = 16_384;
export const FRAME_EVENTS_MAX = 64;

/**
 * Keeps the fields that a newer version wrote. The type stays closed, so that code cannot name a
 * field that the schema lacks.
 */
function stored<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape> {
  return z.looseObject(shape) as unknown as z.ZodObject<Shape>;
}

/** Drops every field that it does not name, so a producer has no way to send memory. */
function observed<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape> {
  return z.object(shape);
}

const Version = z.literal(TERMINAL_FORMAT_VERSION);
const Path = z.string().min(1).max(PATH_LENGTH_MAX);
const Label = z.string().max(LABEL_LENGTH_MAX);
const Command = z.string().min(1).max(COMMAND_LENGTH_MAX);
const Count = z.int().nonnegative();
/** Milliseconds since the epoch, on the bus's clock, which every fold shares. */
const Time = z.number();

/** "unknown" means that the observer cannot tell, which is not the same as a value of null. */
export type Known<T> = "unknown" | { value: T };
export const Known = <T extends z.ZodType>(value: T) =>
  z.union([z.literal("unknown"), z.object({ value })]);

export const GitInfo = observed({
  /** The top of this working tree. */
  repoRoot: Path,
  /** The top of the main working tree, or the repository itself when that is bare. */
  mainRepoRoot: Path,
  repoName: Label,
  /** True in a linked worktree. */
  isWorktree: z.boolean(),
  /** Null when HEAD is detached. */
  branch: Label.nullable(),
  /** Without credentials. Null when there is no remote. */
  remoteUrl: Label.nullable(),
});
export type GitInfo = z.infer<typeof GitInfo>;

export const CheckOutcome = z.enum(["pending", "pass", "fail"]);
export type CheckOutcome = z.infer<typeof CheckOutcome>;

function prResult(object: typeof observed) {
  return z.discriminatedUnion("kind", [
    object({ kind: z.literal("pending") }),
    object({
      kind: z.literal("ok"),
      value: object({
        number: Count,
        title: Label,
        url: Label,
        state: z.enum(["open", "closed", "merged"]),
        /** The commit that the checks speak for. */
        headSha: Label,
        /** Null until CI has run on the commit. It covers runs that the list has no room for. */
        checks: CheckOutcome.nullable(),
        /** Why no verdict will come by itself. Open: "awaits-approval", "unreadable". */
        noVerdict: Label.optional(),
        /** Present while it conflicts with its base. */
        hasConflict: z.boolean().optional(),
        checkRuns: z.array(object({ name: Label, outcome: CheckOutcome })).max(CHECK_RUNS_MAX),
      }),
    }),
    object({ kind: z.literal("absent") }),
    object({ kind: z.literal("unsupported") }),
    object({
      kind: z.literal("unavailable"),
      /** Open: "not-installed", "not-authenticated", "rate-limited", "timed-out", "unknown". */
      code: Label,
      detail: Label.optional(),
    }),
  ]);
}

/**
 * `pending`: not answered yet. `absent`: there is no pull request. `unsupported`: there is no forge
 * that Bestir can ask. `unavailable`: asking failed, so there may be one.
 */
export const PrResult = prResult(observed);
export type PrResult = z.infer<typeof PrResult>;
export type PullRequest = Extract<PrResult, { kind: "ok" }>["value"];

export const Foreground = observed({
  pid: z.int().positive(),
  /** The program's name. Its arguments are left out because they may hold secrets. */
  name: Label,
  /** The dialog that holds up an agent which is starting, and so has no identity yet. */
  dialog: Label.optional(),
});
export type Foreground = z.infer<typeof Foreground>;

/** Two agents are the same when `kind` and `sessionId` are. */
export const AgentIdentity = observed({
  /** Open: "claude", "codex", "scripted". */
  kind: Label.min(1),
  /** The agent's own id for its conversation. */
  sessionId: Label.min(1),
  /** Where the conversation began. After `cd x && claude` the shell has yet to report it. */
  cwd: Path.optional(),
  /** Nothing has been said in the conversation, so the agent has saved nothing to resume. */
  blank: z.literal(true).optional(),
  /** The variables that say where it keeps its conversations, if its shell does not set them so. */
  homeVariables: z.record(Label, Path).optional(),
});
export type AgentIdentity = z.infer<typeof AgentIdentity>;

export const AgentInfo = observed({
  ...AgentIdentity.shape,
  state: z.enum(["thinking", "tool_use", "waiting", "awaiting_user", "running_background"]),
  /** The name of the dialog on screen. */
  dialog: Label.optional(),
  pid: z.int().positive().optional(),
  model: Label.optional(),
  summary: Label.optional(),
  contextTokens: Count.optional(),
  taskProgress: observed({ total: Count, completed: Count }).optional(),
});
export type AgentInfo = z.infer<typeof AgentInfo>;

/** What a host can observe again. It holds no time and no memory. */
export const TerminalEvent = z.discriminatedUnion("kind", [
  observed({ kind: z.literal("cwd"), cwd: Path }),
  /** With `error`, git could not be read, and null does not mean "outside a repository". */
  observed({ kind: z.literal("git"), git: GitInfo.nullable(), error: Label.optional() }),
  observed({ kind: z.literal("pr"), pr: PrResult }),
  /** A live terminal always has a foreground process, so null means "not known". */
  observed({ kind: z.literal("foreground"), foreground: Foreground.nullable() }),
  observed({ kind: z.literal("agent"), agent: Known(AgentInfo.nullable()) }),
  observed({ kind: z.literal("commandRun"), command: Command, replayed: z.boolean() }),
]);
export type TerminalEvent = z.infer<typeof TerminalEvent>;

/** `lost` means that its pty-host stopped. Until it is `closed`, a plain terminal can come back. */
export const TerminalEnd = z.enum(["sleeping", "lost", "exited", "closed"]);
export type TerminalEnd = z.infer<typeof TerminalEnd>;

const framePlace = {
  /** Names one unbroken watch of one terminal. A restarted producer or terminal takes a new one. */
  run: Label.min(1),
  /** Counts the run's frames from 1, whatever their phase. */
  seq: z.int().positive(),
};
const frameHead = { v: Version, ...framePlace };
const Events = z.array(TerminalEvent).max(FRAME_EVENTS_MAX);

/** The host and the terminal are in the subject, where the host's credential confines them. */
export const TerminalFrame = z.discriminatedUnion("phase", [
  /** All that the run has observed. A field that it leaves out keeps its stored value. */
  observed({ ...frameHead, phase: z.literal("snapshot"), events: Events }),
  observed({ ...frameHead, phase: z.literal("delta"), events: Events }),
  /** The producer dropped frames. */
  observed({ ...frameHead, phase: z.literal("gap") }),
  /** A last snapshot, so that a hole just before the end costs nothing. */
  observed({
    ...frameHead,
    phase: z.literal("end"),
    events: Events,
    reason: TerminalEnd,
    /** The folder that it began in, for a fold that has never heard of it. */
    origin: Path.optional(),
  }),
]);
export type TerminalFrame = z.infer<typeof TerminalFrame>;

const restorableFields = {
  cwd: Path,
  git: stored(GitInfo.shape).nullable(),
  /** Present while git cannot be read. */
  gitError: Label.optional(),
  pr: prResult(stored),
};

export const TerminalSnapshot = stored({
  ...restorableFields,
  agent: stored(AgentInfo.shape).nullable(),
  foreground: stored(Foreground.shape).nullable(),
});
export type TerminalSnapshot = z.infer<typeof TerminalSnapshot>;

/** What no host can observe again. Only the fold writes it. */
export const AgentMemory = stored({
  /** Null until an agent has been active. */
  lastActivityAt: Time.nullable(),
  /** The last launch, without its prompt or secrets. */
  lastAgentCommand: Command.optional(),
});

export const RestoreTarget = z.discriminatedUnion("kind", [
  stored({ kind: z.literal("none") }),
  stored({ kind: z.literal("exact"), command: Command, agent: stored(AgentIdentity.shape) }),
  /** Only ever a person's explicit choice. */
  stored({ kind: z.literal("legacyMostRecent"), command: Command }),
]);
export type RestoreTarget = z.infer<typeof RestoreTarget>;

/** The last frame folded. Runs have no order of their own, so the stream's order ranks them. */
export const FrameCursor = stored({
  ...framePlace,
  /** When the stream was created. A stream that is made again counts from 1 again. */
  streamCreated: Label,
  streamSeq: Count,
});
export type FrameCursor = z.infer<typeof FrameCursor>;

const rememberedFields = {
  v: Version,
  memory: AgentMemory,
  /**
   * The last answer to "which agent is alive here?". It outlasts the terminal's end and a restart,
   * so it is both what a restore resumes and the baseline that tells a launch from an adoption.
   */
  lastAgent: stored(AgentIdentity.shape).nullable(),
  cursor: FrameCursor.nullable(),
};

/** A value in the `terminals` bucket. It holds all that the fold needs between frames. */
export const TerminalState = stored({
  ...rememberedFields,
  /** `unknown` while frames may be missing, until the next snapshot. */
  state: z.enum(["active", "unknown", ...TerminalEnd.options]),
  snapshot: TerminalSnapshot,
  /** When the fold began to follow the cursor's run. Null before the first frame. */
  runStartedAt: Time.nullable(),
});
export type TerminalState = z.infer<typeof TerminalState>;

/** A value in the `restore` bucket. Its cursor is that of the frame that last changed it. */
export const RestoreRecord = stored({
  ...rememberedFields,
  ...restorableFields,
  state: z.enum(["active", ...TerminalEnd.options]),
});
export type RestoreRecord = z.infer<typeof RestoreRecord>;

/** Newest first. */
export const RecentLists = stored({
  v: Version,
  repos: z.array(stored({ host: HostName, root: Path, name: Label, at: Time })),
  agents: z.array(stored({ command: Command, at: Time })),
});
export type RecentLists = z.infer<typeof RecentLists>;

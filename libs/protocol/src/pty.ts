import * as z from "zod";
import { EntryId, SessionId, TerminalId } from "./ids.ts";
import { Answer, type Operation } from "./requests.ts";

/** pty-host outlives upgrades, so a client says which protocol it speaks. Additions keep it. */
export const PTY_PROTOCOL_VERSION = 1;

/** Both fields are null when the process ended while no pty-host was there to see it. */
export const ProcessExit = z.object({
  code: z.number().int().nullable(),
  signal: z.number().int().nullable(),
});
export type ProcessExit = z.infer<typeof ProcessExit>;

/** Why a plain terminal is being ended. `lost` means that pty-host itself is stopping. */
export const Ending = z.enum(["sleeping", "lost", "closed"]);
export type Ending = z.infer<typeof Ending>;

export const TerminalInfo = z.object({
  id: TerminalId,
  /** The session that it runs, if it runs one. */
  session: z.object({ id: SessionId, name: z.string(), agent: z.string() }).nullable(),
  cwd: z.string(),
  pid: z.number().int(),
  startedAt: z.number(),
  viewers: z.number().int(),
  /** Of a session's terminal: whether a line is half typed. An older pty-host does not say. */
  hasDraft: z.boolean().optional(),
  /** When a person last pressed a key there, to within a few seconds. */
  keyAt: z.number().optional(),
  /** An exited terminal is kept, across restarts too, until a runner releases it. */
  exit: ProcessExit.nullable(),
  /** The shell of a plain terminal. No other terminal has this field, or the two below. */
  shell: z.string().optional(),
  /** Announced before any process is signalled, so that an agent's end is not taken for a quit. */
  ending: Ending.optional(),
  exitedAt: z.number().optional(),
});
export type TerminalInfo = z.infer<typeof TerminalInfo>;

/** What a plain terminal's shell has last said of itself. */
export const ShellStatus = z.object({
  /** `entered` lasts from Enter at a prompt until the shell marks a command or prompts again. */
  phase: z.enum(["starting", "prompt", "entered", "running"]),
  cwd: z.string(),
  /** The last line as it was typed, secrets included. Its number tells a repeat from a new one. */
  command: z.object({ line: z.string(), number: z.number().int() }).nullable(),
  /** True until the line that the launch came with has run to its end. */
  resuming: z.boolean(),
  /** True while a line that was entered before a hooked shell's first prompt is yet to be marked. */
  typedAhead: z.boolean().optional(),
});
export type ShellStatus = z.infer<typeof ShellStatus>;

/** Proof of a claim: the session or terminal that it is for, and its epoch. */
export const Fence = z.object({ id: SessionId, epoch: z.number().int() });
export type Fence = z.infer<typeof Fence>;

export const TerminalSize = z.object({
  columns: z.number().int().min(2).max(1000),
  rows: z.number().int().min(1).max(1000),
});
export type TerminalSize = z.infer<typeof TerminalSize>;

export const Command = z.object({
  file: z.string(),
  args: z.array(z.string()),
  env: z.record(z.string(), z.string()),
  /** A file to read as standard input. The PTY is still the controlling terminal. */
  stdin: z.string().optional(),
  /** A file to copy its output to. An older pty-host makes none. */
  outputFile: z.string().optional(),
});
export type Command = z.infer<typeof Command>;

const terminal = TerminalId;
const Nothing = z.object({});

/** What pty-host does, over its Unix socket, one line of JSON each way. */
export const ptyOperations = {
  /** Names the client, lists the terminals, and subscribes to their changes in one step. */
  hello: {
    request: z.object({ protocol: z.number(), client: z.string() }),
    reply: z.object({ terminals: z.array(TerminalInfo) }),
  },
  connected: {
    request: z.object({ client: z.string() }),
    reply: z.object({ connected: z.boolean() }),
  },
  /** From now on, refuses every lower epoch. */
  fence: { request: z.object({ fence: Fence }), reply: Nothing },
  launch: {
    request: z.object({
      fence: Fence,
      terminal,
      session: TerminalInfo.shape.session,
      cwd: z.string(),
      command: Command,
      /** Makes it a plain terminal, which can be launched again under its id once it has ended. */
      shell: TerminalInfo.shape.shell,
      /** Typed at the shell's first prompt, unless a person has typed there first. */
      firstLine: z.string().optional(),
    }),
    reply: TerminalInfo,
  },
  /** Puts a letter in the terminal's mailbox, once however often it is asked. */
  post: {
    request: z.object({ fence: Fence, terminal, letter: EntryId, text: z.string() }),
    reply: Nothing,
  },
  letter: {
    request: z.object({ terminal, letter: EntryId }),
    reply: z.object({ state: z.enum(["unsent", "posted", "taken"]) }),
  },
  /**
   * Ends the terminal's process and all that it started, and replies when they are gone. With
   * `orphans: false`, it spares those that have left its tree, such as daemons.
   */
  end: {
    request: z.object({
      fence: Fence,
      terminal,
      force: z.boolean(),
      orphans: z.boolean().optional(),
      ending: Ending.optional(),
    }),
    reply: Nothing,
  },
  /** For a session with no process: ends every one that has inherited its credential. */
  sweep: { request: z.object({ fence: Fence, credential: z.string().min(1) }), reply: Nothing },
  /** Forgets an exited terminal and removes its folder. */
  release: { request: z.object({ fence: Fence, terminal }), reply: Nothing },
  /** The text of the screen, or of the last `lines` lines, scrollback included. */
  screen: {
    request: z.object({ terminal, lines: z.number().int().positive().optional() }),
    reply: z.object({ text: z.string() }),
  },
  /** Starts `output` events. The first one redraws the screen. */
  attach: { request: z.object({ terminal, size: TerminalSize.nullable() }), reply: Nothing },
  /** Keystrokes from an attached viewer, in base64. */
  input: { request: z.object({ terminal, data: z.base64() }), reply: Nothing },
  resize: { request: z.object({ terminal, size: TerminalSize }), reply: Nothing },
  /** Types a line and Enter into a plain terminal. Only `force` adds to a half-typed line. */
  type: { request: z.object({ terminal, text: z.string(), force: z.boolean() }), reply: Nothing },
  /** Null unless it is a plain terminal whose shell is running. */
  shell: { request: z.object({ terminal }), reply: z.object({ status: ShellStatus.nullable() }) },
  /** Starts `shell` events, with one replayed for each running shell before the reply. */
  "follow-shells": { request: Nothing, reply: Nothing },
} as const satisfies Record<string, Operation>;
export type PtyOperations = typeof ptyOperations;

export const PtyEvent = z.discriminatedUnion("event", [
  z.object({ event: z.literal("changed"), terminal: TerminalInfo }),
  z.object({ event: z.literal("released"), terminal }),
  z.object({ event: z.literal("shell"), terminal, status: ShellStatus, replayed: z.boolean() }),
  z.object({ event: z.literal("output"), terminal, data: z.string() }),
  /** The viewer fell too far behind, and gets no more output. */
  z.object({ event: z.literal("dropped"), terminal }),
]);
export type PtyEvent = z.infer<typeof PtyEvent>;

export const PtyRequest = z.object({ id: z.number(), operation: z.string(), request: z.unknown() });
export const PtyReply = z.object({ id: z.number(), answer: Answer });

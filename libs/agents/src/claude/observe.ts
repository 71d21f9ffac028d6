import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { AgentState } from "@bestir/core";
import { identify, ifPresent, listFolder } from "@bestir/machine";
import * as z from "zod";
import type { Running } from "../adapter.ts";
import { approvalsIn } from "../approvals/mailbox.ts";
import { readNote } from "../launch.ts";
import { jsonAs } from "../transcript.ts";
import { isFromSubagent } from "./approvals.ts";
import { configFolder, stopsInMidTurn } from "./transcript.ts";

const HookEvent = z.object({
  session_id: z.uuid(),
  hook_event_name: z.string(),
  source: z.string().optional(),
  background_tasks: z.array(z.unknown()).optional(),
  session_crons: z.array(z.unknown()).optional(),
});
type HookEvent = z.infer<typeof HookEvent>;

/** What each Claude Code process keeps in `sessions/<pid>.json`. */
export const ProcessStatus = z.object({
  pid: z.number(),
  sessionId: z.uuid(),
  startedAt: z.number(),
  procStart: z.string().optional().catch(undefined),
  status: z.enum(["idle", "shell", "busy", "waiting"]),
  statusUpdatedAt: z.number(),
  waitingFor: z.string().optional(),
});
type ProcessStatus = z.infer<typeof ProcessStatus>;

export const STATE_OF_STATUS = {
  idle: "waiting",
  shell: "running_background",
  busy: "thinking",
  waiting: "awaiting_user",
} as const;

/** How the status file names a dialog that no tool call waits on, such as an offer or a menu. */
const OTHER_DIALOG = "dialog open";

/** The status file follows the hook that announces a prompt by some tens of milliseconds. */
const STATUS_LAG_MAX_MS = 2_000;

/**
 * Claude Code's status file comes first, because Esc and dialogs show only there. The hooks fill in
 * what it gets wrong, and stand in for it if it is missing or has changed its form.
 */
export async function observe(running: Running): Promise<AgentState | null> {
  const note = await readNote(join(running.folder, "event.json"), HookEvent);
  const status = await findStatus(running, note?.value.session_id);
  const seen = await stateOf(running, note, status);
  if (seen === null) return null;
  const state = { ...seen, hasEndedTurn: note?.value.hook_event_name === "Stop" };
  // A subagent in the background shows its dialog only once the hook has returned. Any other
  // request with no dialog has been answered in the terminal.
  const isHidden = status !== null && seen.state !== "awaiting_user";
  const approvals = (await approvalsIn(running.folder))
    .filter((name) => !isHidden || isFromSubagent(name))
    .map((name) => ({ name, isHidden }));
  if (approvals.length === 0) return state;
  return {
    ...state,
    state: "awaiting_user",
    asking: seen.asking ?? "permission prompt",
    approvals,
  };
}

/** The process that has a conversation open, if one has. */
export async function holderOf(
  env: NodeJS.ProcessEnv,
  conversation: string,
): Promise<number | null> {
  for (const status of await statusesIn(env)) {
    if (status.sessionId !== conversation) continue;
    const born = (await identify(status.pid))?.born;
    // A killed process leaves its file behind. Both starts are in the same form only under Linux.
    const { procStart } = status;
    const isOther = process.platform === "linux" && procStart && !born?.endsWith(`:${procStart}`);
    if (born !== undefined && !isOther) return status.pid;
  }
  return null;
}

async function stateOf(
  running: Running,
  note: { value: HookEvent; writtenAt: number } | null,
  status: ProcessStatus | null,
): Promise<AgentState | null> {
  const byHook: AgentState | null = note && {
    state: stateAfter(note.value),
    since: note.writtenAt,
    conversation: note.value.session_id,
  };
  if (status === null) return byHook;

  const { statusUpdatedAt: since, sessionId: conversation } = status;
  // A wake starts its turn behind such a dialog, so only one that opens in mid-turn holds work up.
  if (status.status === "waiting" && status.waitingFor === OTHER_DIALOG) {
    if (byHook !== null && byHook.state !== "thinking") return byHook;
    // Esc ends a turn with no hook, and the user may have turned hooks off.
    const isPrompted = byHook !== null && Date.now() - byHook.since < STATUS_LAG_MAX_MS;
    if (!isPrompted && !(await stopsInMidTurn(running.env, conversation))) {
      return { state: "waiting", since, conversation };
    }
    if (byHook !== null && byHook.since > since) return byHook;
  } else if (byHook?.state === "thinking") {
    if (byHook.since > since && Date.now() - byHook.since < STATUS_LAG_MAX_MS) return byHook;
  } else if (byHook?.state === "running_background" && status.status === "idle") {
    // It is idle for a moment between a background task's end and the turn that this starts.
    if (Date.now() - since < STATUS_LAG_MAX_MS) return byHook;
  } else if (byHook !== null && status.status === "busy") {
    // Subagents in the background, and a hook that holds the turn, both read as busy.
    if (byHook.state === "running_background" || (await isHeld(running))) return byHook;
  }
  // A wake-up that it has scheduled for itself reads as idle.
  const scheduled = status.status === "idle" && note?.value.session_crons?.length;
  const state = scheduled ? "running_background" : STATE_OF_STATUS[status.status];
  return { state, since, conversation, asking: status.waitingFor };
}

function stateAfter(event: HookEvent): AgentState["state"] {
  // Compaction can come in the middle of a turn.
  if (event.hook_event_name === "UserPromptSubmit" || event.source === "compact") return "thinking";
  return event.background_tasks?.length ? "running_background" : "waiting";
}

async function isHeld({ folder }: Running): Promise<boolean> {
  const listener = await ifPresent(readFile(join(folder, "listener"), "utf8"));
  return listener?.trim().endsWith(" hold") ?? false;
}

async function findStatus(
  { env, pid, startedAt }: Running,
  conversation: string | undefined,
): Promise<ProcessStatus | null> {
  // A killed process leaves its file behind, for a later one with the same pid to be taken for.
  const isNew = (status: ProcessStatus): boolean => status.startedAt >= startedAt;
  const direct = await readStatus(env, `${pid}.json`);
  if (direct !== null && isNew(direct)) return direct;
  if (conversation === undefined) return null;

  // A version manager's shim runs Claude Code as its child, under another pid.
  for (const status of (await statusesIn(env)).filter(isNew)) {
    if (status.sessionId === conversation && (await identify(status.pid)) !== null) return status;
  }
  return null;
}

async function statusesIn(env: NodeJS.ProcessEnv): Promise<ProcessStatus[]> {
  const names = (await listFolder(join(configFolder(env), "sessions"))).filter((name) =>
    name.endsWith(".json"),
  );
  const statuses = await Promise.all(names.map((name) => readStatus(env, name)));
  return statuses.filter((status) => status !== null);
}

async function readStatus(env: NodeJS.ProcessEnv, name: string): Promise<ProcessStatus | null> {
  const text = await ifPresent(readFile(join(configFolder(env), "sessions", name), "utf8"));
  return jsonAs(ProcessStatus, text) ?? null;
}

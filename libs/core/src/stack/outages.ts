// When a process of the stack is restarted, and when restarting ends. The record of outages is all
// the memory that these rules have.
import { type Alert, FORMAT_VERSION } from "@bestir/protocol";

/** The stack's processes. `services` is the one that runs all but the other two. */
export const STACK_PARTS = ["nats", "pty-host", "services"] as const;
export type StackPart = (typeof STACK_PARTS)[number];

export interface Outage {
  readonly id: string;
  readonly part: StackPart;
  /** `hung` gave no answer. `stuck` answered that its work does not advance. */
  readonly kind: "died" | "hung" | "stuck";
  readonly detail: string;
  /** When it was noticed. */
  readonly at: number;
  /** Null while it lasts. */
  readonly endedAt: number | null;
  /** How many restarts were tried. */
  readonly restarts: number;
  /** Why no more are tried until the next `bestir up`. */
  readonly gaveUp: string | null;
}

export const OUTAGES_KEPT_MAX = 50;

/** Outages are one crash loop while each begins within `stableMs` of the end of the one before. */
const CRASH_LOOP = { stableMs: 60_000, delaysMs: [0, 250, 500, 1e3, 1e3, 2e3, 2e3, 3e3, 3e3, 3e3] };
/** Work takes minutes to count as stuck, and what three restarts did not cure, no restart will. */
const STUCK_LOOP = { stableMs: 3_600_000, delaysMs: [0, 0, 0] };

/** Killing pty-host ends every terminal, so it gets this many times as long to answer. */
const PTY_HOST_PATIENCE = 6;
const LOAD_PATIENCE_MAX = 6;

/** How long a process may give no answer before it is killed. A busy machine gets longer. */
export function hangLimitMs(part: StackPart, hungAfterMs: number, loadPerCore: number): number {
  const forLoad = Math.min(Math.max(loadPerCore, 1), LOAD_PATIENCE_MAX);
  return hungAfterMs * forLoad * (part === "pty-host" ? PTY_HOST_PATIENCE : 1);
}

/**
 * Whether to restart a service that says it is stuck. Work that keeps failing would fail again. The
 * runner's work includes the user's own programs, such as a checkout's hooks, which may just be slow.
 */
export function restartCanMend(service: string, work?: "running" | "failing"): boolean {
  return work === undefined || (work === "running" && service !== "runner");
}

/** The outage of this part that is still being dealt with. */
export function openOutage(outages: readonly Outage[], part: StackPart): Outage | undefined {
  return outages.find((one) => one.part === part && one.endedAt === null && one.gaveUp === null);
}

/** The record with this outage added or replaced. */
export function withOutage(outages: readonly Outage[], outage: Outage): Outage[] {
  if (outages.every(({ id }) => id !== outage.id))
    return [...outages, outage].slice(-OUTAGES_KEPT_MAX);
  return outages.map((one) => (one.id === outage.id ? outage : one));
}

/** How long to wait before the next restart, or why there is to be none. */
export function nextRestart(
  outages: readonly Outage[],
  outage: Outage,
): { afterMs: number } | { gaveUp: string } {
  const isStuck = outage.kind === "stuck";
  const { stableMs, delaysMs } = isStuck ? STUCK_LOOP : CRASH_LOOP;
  const earlier = outages.filter(
    ({ id, part, kind }) =>
      id !== outage.id && part === outage.part && (kind === "stuck") === isStuck,
  );
  let { restarts, at } = outage;
  for (const one of earlier.reverse()) {
    // A loop that was given up has been cleared by `bestir up` since.
    if (one.gaveUp !== null || at - (one.endedAt ?? at) > stableMs) break;
    restarts += one.restarts;
    at = one.at;
  }
  const afterMs = delaysMs[restarts];
  if (afterMs !== undefined) return { afterMs };
  return {
    gaveUp: isStuck
      ? `Still stuck after ${restarts} restarts, so it is left running.`
      : `Crash loop: ${restarts} restarts in a row did not last a minute.`,
  };
}

/** What became of an outage, in a sentence or two. */
export function outageText({ kind, detail, at, endedAt, gaveUp }: Outage): string {
  const end =
    gaveUp !== null
      ? `Restarting was given up. ${gaveUp}`
      : endedAt === null
        ? "It is not back yet."
        : `It was back after ${(Math.max(endedAt - at, 0) / 1_000).toFixed(1)}s.`;
  return `${kind === "stuck" ? "got stuck" : kind}${detail && ` (${detail})`}. ${end}`;
}

export function outageAlert(outage: Outage, host: string): Alert {
  const { id, part, at, gaveUp } = outage;
  return {
    v: FORMAT_VERSION,
    id,
    kind: "outage",
    title: `Bestir on ${host} ${gaveUp === null ? "had an outage" : "needs a restart by hand"}`,
    text: `${part} ${outageText(outage)}`,
    choices: [],
    remedy: gaveUp === null ? "bestir status" : "bestir doctor",
    session: null,
    host,
    terminal: null,
    at,
  };
}

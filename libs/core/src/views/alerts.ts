import {
  type Alert,
  type AlertKind,
  type ApprovalKind,
  FORMAT_VERSION,
  type InboxEntry,
  InboxKind,
  NAME_LENGTH_MAX,
  type SessionDetail,
} from "@bestir/protocol";
import { excerpt, oneLine, plainText } from "../text.ts";

const TEXT_LENGTH_MAX = 1_000;
/** After each failed try but the last. */
export const ALERT_RETRY_DELAYS_MS = [1, 4, 15, 60, 300, 900, 3_600].map((s) => s * 1_000);
/** Older news is not sent, and so need not be remembered. */
export const ALERT_AGE_MAX_MS = 3 * 24 * 60 * 60 * 1_000;
/** Beyond this many, news gets old sooner. */
export const ALERTS_REMEMBERED_MAX = 5_000;

type SessionAlertKind = Exclude<AlertKind, "outage">;

const HAPPENINGS: Record<SessionAlertKind, string> = {
  question: "has a question",
  dialog: "is stopped at a dialog",
  blocked: "is blocked",
  "dead-wake": "missed a wake",
  done: "is done",
  failed: "failed",
  aborted: "was aborted",
  skipped: "was skipped",
};

const ASKINGS: Record<ApprovalKind, string> = {
  permission: "asks for permission",
  plan: "has a plan to approve",
  question: "has a question",
};

function alertOf(event: Omit<Alert, "v" | "title"> & { kind: SessionAlertKind }): Alert {
  const { kind, session, terminal, text, choices } = event;
  const who = session ? `"${oneLine(session.name, NAME_LENGTH_MAX)}"` : `Terminal ${terminal}`;
  return {
    v: FORMAT_VERSION,
    ...event,
    title: `${who} ${event.approval ? ASKINGS[event.approval] : HAPPENINGS[kind]}`,
    text: excerpt(text, TEXT_LENGTH_MAX),
    choices: choices.map(plainText),
  };
}

/** A failure is left to `endingAlerts`, which tells of it even once it has been dismissed. */
export function inboxAlerts(entries: readonly InboxEntry[], now: number): Alert[] {
  return entries.flatMap(({ kind, ...entry }) =>
    // Nothing records when a plain terminal's dialog came up.
    kind === "failure" ? [] : alertOf({ ...entry, kind, at: entry.session ? entry.at : now }),
  );
}

/** One for each item of a top-level session that has ended. A child's end wakes its parent instead. */
export function endingAlerts({ id, name, parent, host, items }: SessionDetail): Alert[] {
  return items.flatMap(({ id: item, outcome }) => {
    if (parent !== null || outcome === null || outcome.kind === "superseded") return [];
    const { kind, at, exitCode } = outcome;
    const text = outcome.text || (exitCode ? `Exit code ${exitCode}.` : "");
    const about = { session: { id, name }, host, terminal: null };
    return alertOf({
      id: item,
      kind,
      ...about,
      text,
      choices: [],
      at,
      remedy: `bestir show ${id}`,
    });
  });
}

/** Where the dashboard at `origin` shows what an alert is about. */
export function alertLink(origin: string, { id, kind, session }: Alert): string {
  if (InboxKind.safeParse(kind).success) return `${origin}/#entry=${id}`;
  return session === null ? `${origin}/` : `${origin}/#session=${session.id}`;
}

/** What has been done about one alert. `retryAt` is null once it was sent, or given up. */
interface AlertFate {
  readonly at: number;
  readonly tries: number;
  readonly retryAt: number | null;
}

/** What one channel has been told. Whatever happened before `since` is history, and is not sent. */
export interface AlertRecord {
  readonly since: number;
  readonly fates: Readonly<Record<string, AlertFate>>;
}

/** The alert that is due first, and when. Null if none is owed. */
export function nextAlert(
  { since, fates }: AlertRecord,
  alerts: readonly Alert[],
  now: number,
): { alert: Alert; dueAt: number } | null {
  const horizon = Math.max(since, now - ALERT_AGE_MAX_MS);
  const owed = alerts.flatMap((alert) => {
    const fate = fates[alert.id];
    if (alert.at < horizon || fate?.retryAt === null) return [];
    return { alert, dueAt: fate?.retryAt ?? 0 };
  });
  return owed.sort((a, b) => a.dueAt - b.dueAt || a.alert.at - b.alert.at)[0] ?? null;
}

/** The record after a try. Whatever it forgets falls before its `since`, so is never sent again. */
export function afterTry(
  record: AlertRecord,
  standing: readonly Alert[],
  { id, at }: Alert,
  sent: boolean,
  now: number,
): AlertRecord {
  const tries = (record.fates[id]?.tries ?? 0) + 1;
  const delayMs = sent ? undefined : ALERT_RETRY_DELAYS_MS[tries - 1];
  const retryAt = delayMs === undefined ? null : now + delayMs;
  const fates = { ...record.fates, [id]: { ...record.fates[id], at, tries, retryAt } };

  const times = Object.values(fates).map((fate) => fate.at);
  const crowdedOut = times.sort((a, b) => b - a)[ALERTS_REMEMBERED_MAX] ?? -Infinity;
  const since = Math.max(record.since, now - ALERT_AGE_MAX_MS, crowdedOut + 1);
  // A dialog that has no time of its own stays new for as long as it stands.
  const fresh = new Set(standing.flatMap((alert) => (alert.at >= since ? alert.id : [])));
  const kept = Object.entries(fates).filter(([key, fate]) => fate.at >= since || fresh.has(key));
  return { ...record, since, fates: Object.fromEntries(kept) };
}

import { FORMAT_VERSION, type ReportEntry, type Wake, type WakeKind } from "@bestir/protocol";
import type { Item, Placed, Session } from "./ledger.ts";
import { arrivalOf, isAborted, isCommand, latestItem, liveChildren } from "./session.ts";
import { excerpt } from "./text.ts";

/** The most of a child's words that a wake carries. `bestir show` has the rest. */
export const WAKE_TEXT_LENGTH_MAX = 8_000;

interface News {
  readonly to: Session;
  readonly source: string;
  readonly kind: WakeKind;
  readonly text: string;
  readonly exitCode?: number | undefined;
  /** Why this news is worth no turn, whoever would hear it. */
  readonly quiet: string | null;
}

/** The wakes that a session's entries call for and that have not been minted. */
export function wakesDue(session: Session, parent: Session | null, at: number): Wake[] {
  return session.items.flatMap((item) =>
    newsOf(session, item, parent).map(({ to, source, kind, text, exitCode, quiet }) => ({
      v: FORMAT_VERSION,
      id: `${source}-${kind}`,
      host: to.host,
      session: to.id,
      source,
      kind,
      about: { id: session.id, name: session.spec.name },
      text: excerpt(text, WAKE_TEXT_LENGTH_MAX),
      exitCode,
      suppressed: quiet ?? deafness(to, item),
      at,
    })),
  );
}

function newsOf(session: Session, item: Item, parent: Session | null): News[] {
  const news: News[] = [];
  for (const { report, reason } of item.verdicts.values()) {
    if (session.wakes.has(report)) continue;
    news.push({ to: session, source: report, kind: "refused", text: reason, quiet: null });
  }
  if (parent === null) return news;

  for (const report of item.reports) {
    const { id, kind, text } = report;
    if ((kind !== "blocked" && kind !== "pending") || parent.wakes.has(id)) continue;
    news.push({ to: parent, source: id, kind, text, quiet: quietPause(session, item, report) });
  }
  const { outcome } = item;
  if (outcome !== null && outcome.kind !== "superseded" && !parent.wakes.has(item.id)) {
    const { kind, text, exitCode } = outcome;
    const quiet = kind === "skipped" ? "a skipped item wakes nobody" : null;
    news.push({ to: parent, source: item.id, kind, text, exitCode, quiet });
  }
  return news;
}

/** Why a `blocked` or `pending` is no news. */
function quietPause(session: Session, item: Item, report: Placed<ReportEntry>): string | null {
  if (item.outcome !== null) return "the item had finished";
  const previous = item.reports.findLast(({ seq }) => seq < report.seq);
  if (report.kind === "blocked") {
    const sameEpisode =
      previous?.kind === "blocked" && previous.seq > arrivalOf(session, previous, report.seq);
    return sameEpisode ? "the child was blocked already" : null;
  }
  if (session.spec.subscribe !== "everything") return "the parent asked for results only";
  if (liveChildren(session).length > 0) return "the child is only waiting on its own children";
  const gist = (text: string): string => text.replace(/\d+/g, "0");
  const repeats = previous?.kind === "pending" && gist(previous.text) === gist(report.text);
  return repeats ? "it repeats the last one" : null;
}

/**
 * Why a session cannot use news about `item`. A finished session can, if it asked for the item
 * after finishing: a person has gone on talking to it.
 */
export function deafness(session: Session, item: Item): string | null {
  if (isCommand(session)) return "a shell command takes no wakes";
  const latest = latestItem(session);
  const ended = latest.outcome !== null && latest.outcome.seq > item.dispatch.seq;
  return ended || isAborted(session, latest) ? "the session has ended" : null;
}

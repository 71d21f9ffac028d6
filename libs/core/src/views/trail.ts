import type { Explanation, MessageEntry, Wake } from "@bestir/protocol";
import { describeResult } from "../checks/results.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Item, Session } from "../ledger/state.ts";
import { fateOf, partsOf, textOf } from "../sessions/approvals.ts";
import { nameOf } from "../sessions/session.ts";
import { labelOf, oneLine } from "../text.ts";
import { describeWait } from "../waits/waits.ts";

type Trail = Explanation["trail"];

const DETAIL_LENGTH_MAX = 300;
const REPORTS_SHOWN_MAX = 20;
const APPROVALS_SHOWN_MAX = 100;

function step(at: number, name: string, detail: string): Trail[number] {
  return { at, step: name, detail: oneLine(detail, DETAIL_LENGTH_MAX) };
}

/** An item's way from dispatch to outcome. */
export function itemTrail(session: Session, item: Item): Trail {
  const { at, prompt } = item.dispatch;
  return [
    step(at, "dispatched", prompt ?? "with no prompt"),
    ...deliveryTrail(session, item.id),
    ...decisionTrail(item, item.reports.slice(-REPORTS_SHOWN_MAX)),
    ...session.waits
      .flatMap(({ settle }) =>
        settle?.news !== undefined && settle.item === item.id ? settle : [],
      )
      .slice(-REPORTS_SHOWN_MAX)
      .map((settle) => step(settle.at, "told", settle.headline)),
    ...approvalTrail(session),
    ...session.messages
      .filter((told) => told.item === item.id)
      .slice(-REPORTS_SHOWN_MAX)
      .map(toldStep),
  ].sort((a, b) => a.at - b.at);
}

/** The session's latest approvals, whatever item they were for, and what became of each. */
function approvalTrail(session: Session): Trail {
  return session.approvals.slice(-APPROVALS_SHOWN_MAX).flatMap((approval) =>
    partsOf(session, approval).flatMap((part) => {
      const { entry, decisions, closing } = approval;
      const asked = step(entry.at, "asked", `${part.id}: ${textOf(part)}`);
      const fate = fateOf(part);
      const at = decisions.get(part.index)?.at ?? closing?.at ?? entry.at;
      return fate === null ? [asked] : [asked, step(at, "closed", `${part.id}: ${fate}`)];
    }),
  );
}

function toldStep({ at, from, text }: MessageEntry): Trail[number] {
  return step(
    at,
    "told",
    `by ${from === null ? "the user" : labelOf(from.name, from.id)}: ${text}`,
  );
}

/** A wake's way from its minting, or from the report behind it, to its answer. */
export function wakeTrail(
  ledger: Ledger,
  woken: Session,
  wake: Wake,
  { withCause }: { withCause: boolean },
): Trail {
  const about = wake.kind === "message" ? woken : ledger.sessions.get(wake.about.id);
  const to = nameOf(woken);
  return [
    ...(withCause && about !== undefined ? causeTrail(about, wake) : []),
    wake.suppressed === null
      ? step(wake.at, "minted", `${wake.id} for ${to}`)
      : step(wake.at, "suppressed", wake.suppressed),
    ...deliveryTrail(woken, wake.id),
  ];
}

function causeTrail(session: Session, { source }: Wake): Trail {
  const told = session.messages.find(({ id }) => id === source);
  if (told !== undefined) return [toldStep(told)];
  const wait = session.waits.find(({ entry }) => entry.id === source);
  if (wait?.settle) {
    const { at, result, headline } = wait.settle;
    return [step(wait.entry.at, "armed", describeWait(wait)), step(at, result, headline)];
  }
  return session.items.flatMap((item) => {
    const cause = item.id === source ? item.outcome?.cause : source;
    const reports = item.reports.filter(({ id }) => id === cause);
    const denials = item.denials.filter(({ id }) => id === source);
    return [
      ...decisionTrail(item.id === source ? item : { ...item, outcome: null }, reports),
      ...denials.map(({ at, reason }) => step(at, "denied", reason)),
    ];
  });
}

function decisionTrail({ verdicts, rounds, outcome }: Item, reports: Item["reports"]): Trail {
  const trail = reports.flatMap(({ id, at, kind, by, text }) => {
    const verdict = verdicts.get(id);
    const reported = step(at, "reported", `${kind}, by the ${by}${text === "" ? "" : `: ${text}`}`);
    const round = rounds.get(id);
    const checked = round?.results.map((one) =>
      step(round.at, "checked", `${one.result}: ${describeResult(one)}`),
    );
    return [
      reported,
      ...(checked ?? []),
      ...(verdict ? [step(verdict.at, "refused", verdict.reason)] : []),
    ];
  });
  return outcome === null ? trail : [...trail, step(outcome.at, "decided", outcome.kind)];
}

function deliveryTrail(session: Session, message: string): Trail {
  const trail: Trail = [];
  for (const { entry, result, answer } of session.attempts) {
    if (!entry.messages.includes(message)) continue;
    trail.push(step(entry.at, "sent", `${entry.via}, as attempt ${entry.attempt}`));
    if (result?.type === "miss") trail.push(step(result.at, "missed", result.reason));
    if (result?.type !== "receipt") continue;
    trail.push(
      step(
        result.at,
        "recorded",
        result.conversation ? `in conversation ${result.conversation}` : "",
      ),
    );
    if (answer !== null) trail.push(step(answer.at, "answered", ""));
  }
  const drop = session.deliveries.get(message)?.drop;
  return drop ? [...trail, step(drop.at, drop.state, drop.reason)] : trail;
}

import type {
  ItemView,
  OutcomeEntry,
  OutcomeView,
  SessionDetail,
  SessionView,
  Wake,
  WakeView,
} from "@bestir/protocol";
import { awaitedBy, lastActivityOf } from "./activity.ts";
import type { Item, Session } from "./ledger.ts";
import {
  armedWaits,
  currentLaunch,
  deadWakes,
  deliveryState,
  hasEnded,
  isCommand,
  isDelivered,
  latestItem,
  liveChildren,
  standingBlock,
  wakeState,
} from "./session.ts";
import { type AgentSighting, statusOf } from "./status.ts";
import { excerpt, oneLine } from "./text.ts";
import { waitView } from "./waits.ts";

const SUMMARY_LENGTH_MAX = 200;
const ITEM_TEXT_LENGTH_MAX = 1_000;
const ITEMS_SHOWN_MAX = 20;
const CHILDREN_SHOWN_MAX = 500;

export function sessionView(session: Session, sighting: AgentSighting): SessionView {
  const launch = currentLaunch(session);
  const agent = launch === null || sighting === "unknown" ? null : sighting.value;
  const { name, parent, cwd } = session.spec;
  return {
    id: session.id,
    name,
    status: statusOf(session, sighting),
    parent,
    host: session.host,
    terminal: launch?.terminal ?? null,
    pid: launch?.pid ?? null,
    agentSessionId: agent?.sessionId ?? session.conversation,
    cwd,
    agent: session.spec.agent,
    summary: oneLine(summaryOf(session, agent?.dialog), SUMMARY_LENGTH_MAX),
    awaited: hasEnded(session) ? null : awaitedBy(session),
    createdAt: session.first.dispatch.at,
    lastActivityAt: lastActivityOf(session),
    deadWakes: deadWakes(session).length,
  };
}

function summaryOf(session: Session, dialog: string | undefined): string {
  const { outcome, dispatch } = latestItem(session);
  // A command has its say in its last line.
  const conclusion = isCommand(session) ? outcome?.text.split("\n").at(-1) : outcome?.text;
  const holdUp = outcome === null ? (standingBlock(session)?.text ?? dialog) : undefined;
  return conclusion || holdUp || /\S.*/.exec(dispatch.prompt ?? "")?.[0] || "";
}

export function sessionDetail(session: Session, sighting: AgentSighting): SessionDetail {
  const { outcome } = latestItem(session);
  return {
    ...sessionView(session, sighting),
    args: session.spec.args,
    subscribe: session.spec.subscribe,
    outcome: outcome && outcomeView(outcome),
    waitingOn: liveChildren(session)
      .slice(0, CHILDREN_SHOWN_MAX)
      .map(({ id, spec }) => ({ id, name: spec.name })),
    waits: armedWaits(session).map(waitView),
    grant: session.spec.grant,
    items: session.items.slice(-ITEMS_SHOWN_MAX).map((item) => itemView(session, item)),
  };
}

function outcomeView({ kind, text, exitCode, at }: OutcomeEntry): OutcomeView {
  return { kind, text, exitCode: exitCode ?? null, at };
}

function itemView(session: Session, { id, dispatch, reports, outcome }: Item): ItemView {
  const cut = (text: string): string => excerpt(text, ITEM_TEXT_LENGTH_MAX);
  const report = reports.at(-1);
  const delivery = deliveryState(session, id);
  return {
    id,
    from: dispatch.from,
    prompt: dispatch.prompt && cut(dispatch.prompt),
    // An item that was closed before its turn came is never sent.
    delivery: delivery === "queued" && outcome !== null ? "suppressed" : delivery,
    report: report === undefined ? null : { kind: report.kind, text: cut(report.text) },
    outcome: outcome && { ...outcomeView(outcome), text: cut(outcome.text) },
  };
}

export function wakeView(session: Session, wake: Wake): WakeView {
  const { id, source, kind, about, at } = wake;
  const delivery = session.deliveries.get(id);
  const delivered = isDelivered(session, id);
  const reason = wake.suppressed ?? (delivered ? null : delivery?.drop?.reason);
  return {
    id,
    session: session.id,
    source,
    kind,
    state: wakeState(session, wake),
    via: (delivered && delivery?.attempt?.entry.via) || null,
    sessionName: session.spec.name,
    about,
    reason: reason ? oneLine(reason, SUMMARY_LENGTH_MAX) : null,
    at,
  };
}

import type {
  Cost,
  SessionFacts,
  StatsView,
  Tokens,
  WakeEffect,
  WakeFacts,
} from "@bestir/protocol";
import { NO_COST, sumOfCosts } from "./cost.ts";
import { addSums, describeCount, sumOfOne } from "./tokens.ts";

/** A session with what its own records say. */
export interface SessionReading extends SessionFacts {
  readonly tokens: Tokens;
  readonly cost: Cost;
  readonly effects: readonly WakeEffect[];
}

export type Stats = StatsView;
export type WakeFigures = Stats["wakes"];

/** Sums up the facts about a tree or a fleet. Each session must come before its children. */
export function summarise(sessions: readonly SessionReading[], wakes: readonly WakeFacts[]): Stats {
  const names = new Map(sessions.map(({ id, name }) => [id, name]));
  const changedBy = new Map(
    sessions.map(({ id, effects }) => [id, new Map(effects.map((e) => [e.wake, e.changed]))]),
  );
  const figures = (some: readonly WakeFacts[]): WakeFigures =>
    figuresOf(some, ({ session, id }) => changedBy.get(session)?.get(id));
  const suppressed = wakes.filter(({ state }) => state === "suppressed");
  const treeTokens = treeSums(sessions, ({ tokens }) => sumOfOne(tokens), addSums);
  const treeCosts = treeSums(
    sessions,
    ({ cost }) => cost,
    (a, b) => sumOfCosts([a, b]),
  );
  const cost = sumOfCosts(sessions.map((session) => session.cost));

  return {
    wakes: figures(wakes),
    paths: {
      warm: figures(wakes.filter(({ via }) => via === "warm")),
      cold: figures(wakes.filter(({ via }) => via === "cold")),
    },
    kinds: groups(wakes, ({ kind }) => kind).map((group) => ({
      kind: group[0].kind,
      ...figures(group),
    })),
    edges: groups(wakes, ({ about, session }) => `${about.id} ${session}`).map((group) => {
      const [{ about, session }] = group;
      const to = { id: session, name: names.get(session) ?? session };
      return { from: about, to, ...figures(group) };
    }),
    suppressions: groups(suppressed, ({ reason }) => reason ?? "").map((group) => ({
      reason: group[0].reason ?? "",
      count: group.length,
    })),
    gateTurns: sessions.reduce((sum, { gateTurns }) => sum + gateTurns, 0),
    nudges: sessions.reduce((sum, { nudges }) => sum + nudges, 0),
    tokens: sessions.map(({ tokens }) => sumOfOne(tokens)).reduce(addSums, { is: "none" }),
    costUsd: cost.costUsd,
    cost,
    sessions: sessions.map(({ effects: _, ...session }) => ({
      ...session,
      treeTokens: treeTokens.get(session.id) ?? { is: "none" },
      costUsd: session.cost.costUsd,
      treeCost: treeCosts.get(session.id) ?? NO_COST,
    })),
  };
}

function figuresOf(
  wakes: readonly WakeFacts[],
  changed: (wake: WakeFacts) => boolean | undefined,
): WakeFigures {
  const inState = (state: WakeFacts["state"]): number =>
    wakes.filter((wake) => wake.state === state).length;
  const delivered = wakes.filter(({ via }) => via !== null);
  const judged = delivered.flatMap((wake) => changed(wake) ?? []);
  const count = judged.filter((didChange) => !didChange).length;
  const latencies = delivered.flatMap(({ latencyMs }) => latencyMs ?? []).sort((a, b) => a - b);
  const [p50, p99] = [percentile(latencies, 50), percentile(latencies, 99)];
  return {
    minted: wakes.length,
    delivered: delivered.length,
    queued: inState("queued"),
    suppressed: inState("suppressed"),
    dead: inState("dead"),
    suppressedRelays: wakes.filter(({ suppressedRelay }) => suppressedRelay).length,
    changedNothing: {
      count,
      of: judged.length,
      unknown: delivered.length - judged.length,
      share: judged.length === 0 ? null : count / judged.length,
    },
    latencyMs: p50 === undefined || p99 === undefined ? null : { p50, p99 },
  };
}

/** By nearest rank, so that it is always a value that was measured. */
function percentile(sorted: readonly number[], percent: number): number | undefined {
  return sorted[Math.ceil((sorted.length * percent) / 100) - 1];
}

/** The largest group is first. */
function groups<T>(all: readonly T[], keyOf: (member: T) => string): [T, ...T[]][] {
  const byKey = new Map<string, [T, ...T[]]>();
  for (const member of all) {
    const group = byKey.get(keyOf(member));
    if (group === undefined) byKey.set(keyOf(member), [member]);
    else group.push(member);
  }
  return [...byKey.values()].sort((a, b) => b.length - a.length);
}

function treeSums<Sum>(
  sessions: readonly SessionReading[],
  sumOf: (session: SessionReading) => Sum,
  plus: (a: Sum, b: Sum) => Sum,
): Map<string, Sum> {
  const sums = new Map<string, Sum>();
  const add = (id: string, more: Sum): Sum => {
    const before = sums.get(id);
    const sum = before === undefined ? more : plus(before, more);
    sums.set(id, sum);
    return sum;
  };
  for (const session of sessions.toReversed()) {
    const tree = add(session.id, sumOf(session));
    if (session.parent !== null) add(session.parent, tree);
  }
  return sums;
}

export function describeChangedNothing({ changedNothing }: WakeFigures): string {
  const { count, of, unknown, share } = changedNothing;
  const known =
    share === null
      ? []
      : `${describeCount(count)} of ${describeCount(of)} (${describeShare(share)})`;
  return [known, unknown > 0 ? `${describeCount(unknown)} unknown` : []].flat().join(", ") || "-";
}

export function describeShare(share: number): string {
  return `${Math.round(share * 100)}%`;
}

export function describeLatency(milliseconds: number): string {
  return milliseconds < 1_000 ? `${milliseconds}ms` : `${(milliseconds / 1_000).toFixed(1)}s`;
}

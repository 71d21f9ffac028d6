// The fleet's figures: stats.
import {
  describeChangedNothing,
  describeCost,
  describeCount,
  describeLatency,
  describeTokens,
  LIST_PRICE_NOTE,
  oneLine,
  type Stats,
  tokenFloor,
  type WakeFigures,
  whyCostIsUnknown,
} from "@bestir/core";
import { NAME_LENGTH_MAX, type TokenCounts } from "@bestir/protocol";
import type { Command } from "commander";
import { command, ID } from "../flags.ts";
import { type OutputFlags, print, table } from "../output/print.ts";
import { withClient } from "../with-client.ts";

/** Rows in each table. `--json` has them all. */
const ROWS_SHOWN_MAX = 20;
const REASON_LENGTH_MAX = 300;
const FIGURES = ["DELIVERED", "SUPPRESSED", "CHANGED NOTHING", "P50", "P99"];

export function addStatsCommand(program: Command): void {
  command(
    program,
    "stats",
    "count wakes, wasted turns, latency, tokens and cost, of the fleet or of one tree",
  )
    .argument("[id]", ID)
    .action(stats);
}

async function stats(id: string | undefined, flags: OutputFlags): Promise<void> {
  print(flags, await withClient((client) => client.stats(id)), (all) =>
    all.sessions.length === 0 ? "No sessions yet, so there is nothing to count." : describe(all),
  );
}

function describe(all: Stats): string {
  const { wakes, paths, edges, suppressions, sessions, cost } = all;
  const name = (text: string): string => oneLine(text, NAME_LENGTH_MAX);
  const byPath = Object.entries({ ...paths, all: wakes }).filter(([, { minted }]) => minted > 0);
  const costliest = sessions.toSorted(
    (a, b) => tokenFloor(b.treeTokens) - tokenFloor(a.treeTokens),
  );
  const unread = sessions.flatMap(({ id, name: text, tokens }) =>
    tokens.is === "unknown" ? [[name(text), id, oneLine(tokens.reason, REASON_LENGTH_MAX)]] : [],
  );
  return [
    overview(all),
    ...section(
      ["PATH", ...FIGURES],
      byPath.map(([path, figures]) => [path, ...cells(figures)]),
    ),
    ...section(
      ["EDGE", ...FIGURES],
      edges.map((edge) => [`${name(edge.from.name)} → ${name(edge.to.name)}`, ...cells(edge)]),
    ),
    ...section(
      ["SUPPRESSED", "BECAUSE"],
      suppressions.map(({ count, reason }) => [
        describeCount(count),
        oneLine(reason, REASON_LENGTH_MAX),
      ]),
    ),
    ...section(
      ["SESSION", "ID", "GATE TURNS", "NUDGES", "TOKENS", "WITH ITS TREE", "COST", "WITH ITS TREE"],
      costliest.map((session) => [
        ...[
          name(session.name),
          session.id,
          describeCount(session.gateTurns),
          describeCount(session.nudges),
        ],
        ...[describeTokens(session.tokens), describeTokens(session.treeTokens)],
        ...[describeCost(session.cost), describeCost(session.treeCost)],
      ]),
    ),
    ...section(
      ["MODEL", "COST"],
      cost.models.map((one) => [one.model, describeCost(one)]),
    ),
    ...section(["SESSION", "ID", "TOKENS UNKNOWN BECAUSE"], unread),
    ...(cost.models.length > 0
      ? [[LIST_PRICE_NOTE, ...whyCostIsUnknown({ ...cost, unreadSessions: 0 })].join("\n")]
      : []),
  ].join("\n\n");
}

function overview({ wakes, gateTurns, nudges, tokens, cost }: Stats): string {
  const states = (["delivered", "queued", "suppressed", "dead"] as const).map(
    (state) => `${describeCount(wakes[state])} ${state}`,
  );
  return table([
    ["Wakes", states.join(", ")],
    ["Changed nothing", describeChangedNothing(wakes)],
    ["Relays suppressed", describeCount(wakes.suppressedRelays)],
    ["Gate turns", describeCount(gateTurns)],
    ["Nudges", describeCount(nudges)],
    [
      "Tokens",
      tokens.is === "known"
        ? `${describeTokens(tokens)} (${breakdown(tokens)})`
        : describeTokens(tokens),
    ],
    ["Cost", describeCost(cost)],
  ]);
}

function section(heading: string[], rows: string[][]): string[] {
  if (rows.length === 0) return [];
  const shown = table([heading, ...rows.slice(0, ROWS_SHOWN_MAX)]);
  const more = rows.length - ROWS_SHOWN_MAX;
  return [more > 0 ? `${shown}\n… and ${describeCount(more)} more, which --json lists.` : shown];
}

function cells(figures: WakeFigures): string[] {
  const { delivered, suppressed, latencyMs } = figures;
  const latencies = latencyMs ? [latencyMs.p50, latencyMs.p99].map(describeLatency) : ["-", "-"];
  return [
    describeCount(delivered),
    describeCount(suppressed),
    describeChangedNothing(figures),
    ...latencies,
  ];
}

function breakdown({ input, output, cacheRead, cacheWrite }: TokenCounts): string {
  const kinds = { input, output, "cache read": cacheRead, "cache write": cacheWrite };
  return Object.entries(kinds)
    .map(([kind, count]) => `${describeCount(count)} ${kind}`)
    .join(", ");
}

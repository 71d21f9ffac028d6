import {
  countedTokens,
  describeChangedNothing,
  describeCost,
  describeCount,
  describeDollars,
  describeLatency,
  describeShare,
  describeTokens,
  type Stats as Figures,
  oneLine,
  tokenFloor,
  type WakeFigures,
} from "@bestir/core";
import { NAME_LENGTH_MAX } from "@bestir/protocol";
import type { ComponentChild, ComponentChildren, VNode } from "preact";
import { useEffect } from "preact/hooks";
import { usePage } from "../page.ts";
import { SessionLink } from "../parts/state.tsx";
import { Empty, Problem } from "../parts/text.tsx";
import { Age } from "../parts/time.tsx";
import { CostByModel, compact, hasCost } from "../parts/usage.tsx";

/** `bestir stats` as charts. */
export function Stats(): VNode {
  const { figures } = usePage();
  const reading = figures.reading.value?.hasPast ? figures.reading.value : null;
  useEffect(() => void figures.read(), []);
  return (
    <main class="stats">
      <header>
        <h2>Wakes, tokens and cost</h2>
        <span class="faint">
          {reading ? (
            <>
              Read <Age at={reading.at} ago />
            </>
          ) : (
            "Reading the agents' records…"
          )}
        </span>
        <button type="button" aria-busy={figures.busy.value} onClick={() => figures.read()}>
          Refresh
        </button>
      </header>
      <Problem error={figures.error.value} />
      {reading?.stats.sessions.length === 0 && (
        <Empty title="Nothing to count yet">
          <p>Once sessions run, this shows their wakes, how fast those arrive, and their tokens.</p>
        </Empty>
      )}
      {reading && reading.stats.sessions.length > 0 && (
        <>
          <Headlines {...reading.stats} />
          <Charts {...reading.stats} />
        </>
      )}
    </main>
  );
}

function Headlines({ wakes, tokens, cost, gateTurns, nudges }: Figures): VNode {
  const { latencyMs, changedNothing } = wakes;
  const headlines = [
    [
      "Wakes delivered",
      describeCount(wakes.delivered),
      `${describeCount(wakes.suppressed)} suppressed, ${describeCount(wakes.dead)} dead`,
    ],
    [
      "Changed nothing",
      changedNothing.share === null ? "-" : describeShare(changedNothing.share),
      describeChangedNothing(wakes),
    ],
    [
      "Median latency",
      latencyMs ? describeLatency(latencyMs.p50) : "-",
      latencyMs ? `p99 ${describeLatency(latencyMs.p99)}` : "-",
    ],
    [
      "Tokens",
      describeTokens(tokens, compact),
      `${describeCount(gateTurns)} gate turns, ${describeCount(nudges)} nudges`,
    ],
    [
      "Cost",
      cost.costUsd === null ? "unknown" : describeCost(cost),
      cost.costUsd === null && cost.atLeastUsd > 0
        ? `At least ${describeDollars(cost.atLeastUsd)}`
        : "At list prices",
    ],
  ];
  return (
    <dl class="headlines">
      {headlines.map(([name, figure, note]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{figure}</dd>
          <dd class="faint">{note === "-" ? "No wakes delivered yet" : note}</dd>
        </div>
      ))}
    </dl>
  );
}

function Charts({ wakes, paths, kinds, edges, sessions, cost }: Figures): VNode {
  const name = (text: string): string => oneLine(text, NAME_LENGTH_MAX);
  const byPath = Object.entries(paths);
  const byKind = kinds.map((kind) => [kind.kind, kind] as const);
  const byEdge = edges.map(
    (edge) => [`${name(edge.from.name)} → ${name(edge.to.name)}`, edge] as const,
  );

  const fates = [
    ["warm", paths.warm.delivered, "fill-busy"],
    ["cold", paths.cold.delivered, "fill-calm"],
    ["queued", wakes.queued, "fill-warn"],
    ["suppressed", wakes.suppressed, "fill-faint"],
    ["dead", wakes.dead, "fill-bad"],
  ] as const;
  const fateBars = fates.map(
    ([label, count], row): Bar => ({
      label,
      parts: fates.map((_, index) => (index === row ? count : 0)),
      text: `${describeCount(count)} (${describeShare(count / wakes.minted)})`,
    }),
  );

  const trees = sessions
    .filter(({ parent, treeTokens }) => parent === null && treeTokens.is !== "none")
    .sort((a, b) => tokenFloor(b.treeTokens) - tokenFloor(a.treeTokens));
  const treeBars = trees.map((tree): Bar => {
    const counts = countedTokens(tree.treeTokens);
    return {
      label: <SessionLink {...tree} />,
      parts: counts ? [counts.input, counts.output, counts.cacheWrite, counts.cacheRead] : [],
      text: describeTokens(tree.treeTokens, compact),
    };
  });
  const costBars = sessions
    .filter(({ parent, treeCost }) => parent === null && hasCost(treeCost))
    .sort((a, b) => b.treeCost.atLeastUsd - a.treeCost.atLeastUsd)
    .map(
      (tree): Bar => ({
        label: <SessionLink {...tree} />,
        parts: [tree.treeCost.atLeastUsd],
        text: describeCost(tree.treeCost),
      }),
    );

  return (
    <div class="charts">
      <Chart
        title="Wakes by path"
        note="Warm goes into a running agent. Cold resumes its conversation."
        series={fates.map(([label, , look]) => [label, look])}
        bars={wakes.minted === 0 ? [] : fateBars}
      >
        No wakes yet. The first comes when a child reports.
      </Chart>
      <Chart
        title="Changed nothing"
        note="Wakes after which the agent only looked, by path and by kind. Less is better."
        series={[
          ["changed nothing", "fill-warn"],
          ["changed something", "fill-good"],
          ["unknown", "fill-faint"],
        ]}
        bars={[...byPath, ...byKind].flatMap(wasteBar)}
        whole={1}
      >
        No wake has been delivered yet.
      </Chart>
      <Chart
        title="Latency"
        note="From the report to the agent's record, by path and on the busiest edges."
        series={[
          ["p50", "fill-busy"],
          ["p99", "fill-busy pale"],
        ]}
        bars={[...byPath, ...byEdge].flatMap(latencyBar)}
      >
        No wake has been delivered yet.
      </Chart>
      <Chart
        title="Tokens by tree"
        note="Each top-level session with all below it, unweighted."
        series={[
          ["input", "fill-busy"],
          ["output", "fill-good"],
          ["cache write", "fill-calm"],
          ["cache read", "fill-calm pale"],
        ]}
        bars={treeBars}
      >
        No session has used a model yet.
      </Chart>
      <Chart
        title="Cost by tree"
        note="Each top-level session or plan with all below it. A bar is the part that is known."
        series={[["known cost", "fill-good"]]}
        bars={costBars}
      >
        No session has used a model yet.
      </Chart>
      <section aria-label="Cost by model">
        <h2>Cost by model</h2>
        <CostByModel cost={cost} />
      </section>
    </div>
  );
}

function wasteBar([label, figures]: readonly [string, WakeFigures]): Bar[] {
  const { count, of, unknown } = figures.changedNothing;
  if (figures.delivered === 0) return [];
  const parts = [count, of - count, unknown].map((part) => part / figures.delivered);
  return [{ label, parts, text: describeChangedNothing(figures) }];
}

function latencyBar([label, { latencyMs }]: readonly [string, WakeFigures]): Bar[] {
  if (latencyMs === null) return [];
  const { p50, p99 } = latencyMs;
  return [{ label, parts: [p50, p99 - p50], text: [p50, p99].map(describeLatency).join(" / ") }];
}

const BARS_MAX = 12;

interface Bar {
  readonly label: ComponentChild;
  /** One for each series, laid end to end. */
  readonly parts: readonly number[];
  /** The bar in words. */
  readonly text: string;
}

interface ChartProps {
  readonly title: string;
  readonly note: string;
  /** The name and the colour's class of each part of a bar. */
  readonly series: readonly (readonly [name: string, look: string])[];
  readonly bars: readonly Bar[];
  /** What fills the width. By default, the longest bar. */
  readonly whole?: number;
  /** Stands in for the bars when there are none. */
  readonly children: ComponentChildren;
}

const lengthOf = ({ parts }: Bar): number => parts.reduce((sum, part) => sum + part, 0);

/** Bars from zero on one scale. It is a table underneath, so every figure can also be read. */
function Chart({ title, note, series, bars, whole, children }: ChartProps): VNode {
  const shown = bars.slice(0, BARS_MAX);
  const scale = whole ?? Math.max(...shown.map(lengthOf), 1);
  return (
    <section class="chart" aria-label={title}>
      <h2>{title}</h2>
      <p class="faint">{note}</p>
      {bars.length === 0 ? (
        <p class="no-bars">{children}</p>
      ) : (
        <>
          <table>
            <tbody>
              {shown.map(({ label, parts, text }, row) => (
                <tr key={row}>
                  <th scope="row">
                    <div>{label}</div>
                  </th>
                  <td class="bars">
                    {series.map(([name, look], index) => {
                      const part = parts[index] ?? 0;
                      const width = `${(100 * part) / scale}%`;
                      return (
                        part > 0 && <span key={name} class={look} style={{ width }} title={name} />
                      );
                    })}
                  </td>
                  <td class="figure">{text}</td>
                </tr>
              ))}
            </tbody>
          </table>
          <ul class="legend">
            {series
              .filter(([name]) => !shown.some(({ label }) => label === name))
              .map(([name, look]) => (
                <li key={name}>
                  <span class={look} /> {name}
                </li>
              ))}
            {bars.length > BARS_MAX && <li>and {bars.length - BARS_MAX} more rows</li>}
          </ul>
        </>
      )}
    </section>
  );
}

import { DIGEST_PERIOD_MS, DIGEST_SECTIONS, describeCost, oneLine } from "@bestir/core";
import { NAME_LENGTH_MAX, type Digest as Reading } from "@bestir/protocol";
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { linkTo } from "../browser/address.ts";
import { lookOf, matterOf } from "../inbox/entry.tsx";
import { usePage } from "../page.ts";
import { useReading } from "../parts/hooks.ts";
import { SessionLink, State } from "../parts/state.tsx";
import { Problem } from "../parts/text.tsx";
import { inLocalTime, timeOfDay } from "../parts/time.tsx";
import { CostByModel } from "../parts/usage.tsx";

const PERIODS_MS = {
  "12 hours": DIGEST_PERIOD_MS / 2,
  "24 hours": DIGEST_PERIOD_MS,
  "7 days": 7 * DIGEST_PERIOD_MS,
};
const LINES_AT_ONCE = 8;
const LINE_LENGTH_MAX = 200;

/** `bestir digest`. It asks git and reads every record, so it does not follow each change. */
export function Digest(): VNode {
  const { api, fleet } = usePage();
  const [periodMs, setPeriodMs] = useState(DIGEST_PERIOD_MS);
  const [refreshes, setRefreshes] = useState(0);
  const version = [periodMs, refreshes, ...fleet.inbox.value.map(({ id }) => id)].join();
  const { value, error } = useReading([], () => api.digest(Date.now() - periodMs), version);
  return (
    <main class="stats digest">
      <header>
        <h2>{value ? `Since ${timeOfDay(value.since)}` : "Reading the agents' records…"}</h2>
        <fieldset class="filters" aria-label="Period">
          {Object.entries(PERIODS_MS).map(([name, ms]) => (
            <label key={name}>
              <input
                type="radio"
                name="period"
                checked={ms === periodMs}
                onChange={() => setPeriodMs(ms)}
              />
              {name}
            </label>
          ))}
        </fieldset>
        <button type="button" onClick={() => setRefreshes(refreshes + 1)}>
          Refresh
        </button>
      </header>
      <Problem error={error} />
      {value && <Sections digest={value} />}
    </main>
  );
}

function Sections({ digest }: { digest: Reading }): VNode {
  const { needsYou, outages, cost } = digest;
  return (
    <div class="charts">
      {needsYou.length === 0 && <p class="faint">Nothing needs you.</p>}
      <Section heading="Needs you" of={needsYou}>
        {(entry) => (
          <>
            <a href={linkTo({ entry: entry.id })}>
              {oneLine(entry.session?.name ?? `Terminal ${entry.terminal}`, NAME_LENGTH_MAX)}
            </a>{" "}
            <span class="warn">{lookOf(entry)[0]}</span>{" "}
            <span class="faint">{oneLine(matterOf(entry), LINE_LENGTH_MAX)}</span>
          </>
        )}
      </Section>
      {DIGEST_SECTIONS.map(({ list, heading, detail }) => (
        <Section key={list} heading={heading} of={digest[list]}>
          {(session) => (
            <>
              <State state={session.status} iconOnly />
              <SessionLink {...session} /> <span class="faint">{inLocalTime(detail(session))}</span>
            </>
          )}
        </Section>
      ))}
      <Section heading="Outages" of={outages}>
        {({ at, text }) => `${timeOfDay(at)}: ${text}`}
      </Section>
      <section aria-label="Cost">
        <h3>Cost: {describeCost(cost)}</h3>
        <CostByModel cost={cost} />
      </section>
    </div>
  );
}

interface SectionProps<Line> {
  readonly heading: string;
  readonly of: readonly Line[];
  readonly children: (line: Line) => ComponentChildren;
}

function Section<Line>({ heading, of: lines, children: draw }: SectionProps<Line>): VNode | null {
  const [shownMax, setShownMax] = useState(LINES_AT_ONCE);
  if (lines.length === 0) return null;
  return (
    <section aria-label={heading}>
      <h3>
        {heading} <span class="count">{lines.length}</span>
      </h3>
      <ul>
        {lines.slice(0, shownMax).map((line, at) => (
          <li key={at}>{draw(line)}</li>
        ))}
      </ul>
      {lines.length > shownMax && (
        <button type="button" class="bare link" onClick={() => setShownMax(shownMax * 4)}>
          Show more ({lines.length - shownMax} left)
        </button>
      )}
    </section>
  );
}

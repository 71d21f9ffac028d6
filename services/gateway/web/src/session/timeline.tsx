import { oneLine } from "@bestir/core";
import {
  type Explanation,
  NAME_LENGTH_MAX,
  type SessionView,
  type WakeView,
} from "@bestir/protocol";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { useReading } from "../gateway/use-reading.ts";
import { usePage } from "../page.ts";
import { Icon } from "../parts/icon.tsx";
import { Problem, Sentence } from "../parts/notice.tsx";
import { State, toneOf } from "../parts/state.tsx";
import { timeOfDay } from "../parts/time.tsx";
import { Waterfall } from "./waterfall.tsx";

const WAKES_AT_ONCE = 30;

interface TimelineProps {
  readonly session: SessionView;
  readonly why: Explanation;
  readonly wakes: readonly WakeView[];
}

/** `bestir why` as a picture: of each wake that was for the session, and of its own latest item. */
export function Timeline({ session, why, wakes }: TimelineProps): VNode {
  const [shownMax, setShownMax] = useState(WAKES_AT_ONCE);
  const [chosen, setChosen] = useState<string | null>(null);
  const newestFirst = wakes.slice(-shownMax).reverse();
  const lifeMs = (newestFirst[0]?.at ?? 0) - session.createdAt;
  const shareOf = ({ at }: WakeView): number => Math.max(at - session.createdAt, 0) / (lifeMs || 1);
  return (
    <div class="timeline">
      <h3>Wakes</h3>
      {wakes.length === 0 && (
        <p class="faint">
          None yet. A child's result, an answer or the end of a wait would wake it.
        </p>
      )}
      <ol class="wakes" aria-label="Wakes">
        {newestFirst.map((wake) => (
          <li key={wake.id}>
            <button
              type="button"
              class="bare"
              aria-expanded={chosen === wake.id}
              onClick={() => setChosen(chosen === wake.id ? null : wake.id)}
            >
              <Icon name="chevron" />
              <span class="news">
                {wake.about.id !== session.id && `${oneLine(wake.about.name, NAME_LENGTH_MAX)} `}
                <span class={toneOf(wake.kind)}>{wake.kind}</span>
              </span>
              <span>
                <State state={wake.state} /> <span class="faint">{wake.via}</span>
              </span>
              <span class={`track ${toneOf(wake.kind)}`} aria-hidden="true">
                <span class="bar" style={{ left: `${100 * shareOf(wake)}%` }} />
              </span>
              <span class="took">{timeOfDay(wake.at)}</span>
            </button>
            {chosen === wake.id && <WakeTrail wake={wake} />}
          </li>
        ))}
      </ol>
      {wakes.length > shownMax && (
        <button type="button" class="quiet" onClick={() => setShownMax(shownMax + WAKES_AT_ONCE)}>
          Show earlier ({wakes.length - shownMax} left)
        </button>
      )}
      <h3>Latest item</h3>
      <Waterfall trail={why.trail} />
    </div>
  );
}

function WakeTrail({ wake }: { wake: WakeView }): VNode {
  const { api } = usePage();
  const { value, error } = useReading([wake.session], () => api.whyWake(wake.id));
  return (
    <div class="trail">
      <Problem error={error} />
      {value && <Waterfall trail={value.trail} />}
      {value && (
        <p class="faint">
          <Sentence text={[value.conclusion, value.remedy].join(" ")} />
        </p>
      )}
    </div>
  );
}

import { oneLine } from "@bestir/core";
import {
  type Explanation,
  NAME_LENGTH_MAX,
  type SessionView,
  type WakeView,
} from "@bestir/protocol";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { usePage } from "../page.ts";
import { useReading } from "../parts/hooks.ts";
import { Icon } from "../parts/icon.tsx";
import { State, type Tone, toneOf } from "../parts/state.tsx";
import { Problem, Sentence } from "../parts/text.tsx";
import { span, timeOfDay } from "../parts/time.tsx";

const WAKES_AT_ONCE = 30;
const STRIP_WAKES_MAX = 300;

interface TimelineProps {
  readonly session: SessionView;
  readonly why: Explanation;
  readonly wakes: readonly WakeView[];
}

/** `bestir why` as a picture: of each wake that was for the session, and of its own latest item. */
export function Timeline({ session, why, wakes }: TimelineProps): VNode {
  const [shownMax, setShownMax] = useState(WAKES_AT_ONCE);
  const newestFirst = wakes.slice(-shownMax).reverse();
  // Until the person picks one, or none, the open one is whichever is newest.
  const [picked, setPicked] = useState<string | null | undefined>(undefined);
  const chosen = picked === undefined ? newestFirst[0]?.id : picked;
  return (
    <div class="timeline">
      <h3>Wakes</h3>
      {wakes.length === 0 && (
        <p class="faint">
          None yet. A child's result, an answer or the end of a wait would wake it.
        </p>
      )}
      {wakes.length > 0 && <Strip since={session.createdAt} wakes={wakes} chosen={chosen} />}
      <ol class="wakes" aria-label="Wakes">
        {newestFirst.map((wake) => (
          <li key={wake.id}>
            <button
              type="button"
              class="bare"
              aria-expanded={chosen === wake.id}
              onClick={() => setPicked(chosen === wake.id ? null : wake.id)}
            >
              <Icon name="chevron" />
              <span class="news">
                {wake.about.id !== session.id && `${oneLine(wake.about.name, NAME_LENGTH_MAX)} `}
                <span class={toneOf(wake.kind)}>{wake.kind}</span>
              </span>
              <span>
                <State state={wake.state} /> <span class="faint">{wake.via}</span>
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

interface StripProps {
  readonly since: number;
  readonly wakes: readonly WakeView[];
  readonly chosen: string | null | undefined;
}

/** When the wakes came, from the session's start to the latest of them. */
function Strip({ since, wakes, chosen }: StripProps): VNode {
  const shown = wakes.slice(-STRIP_WAKES_MAX);
  const from = shown.length < wakes.length ? (shown[0]?.at ?? since) : since;
  const to = shown.at(-1)?.at ?? from;
  return (
    <div class="strip" aria-hidden="true">
      <span class="took">{timeOfDay(from)}</span>
      <span class="track">
        {shown.map(({ id, at, kind, state }) => (
          <span
            key={id}
            class={`tick ${toneOf(state === "suppressed" || state === "dead" ? state : kind)} ${id === chosen ? "chosen" : ""}`}
            style={{ left: `${(100 * Math.max(at - from, 0)) / (to - from || 1)}%` }}
          />
        ))}
      </span>
      <span class="took">{timeOfDay(to)}</span>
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

const TONES: Partial<Record<string, Tone>> = {
  answered: "good",
  decided: "calm",
  missed: "bad",
  refused: "bad",
  dead: "bad",
  denied: "warn",
  expired: "warn",
  suppressed: "faint",
};

/** A trail as bars on one axis of time. Each is the time that its step took after the one before. */
function Waterfall({ trail }: { trail: Explanation["trail"] }): VNode {
  const times = trail.map(({ at }) => at);
  const start = Math.min(...times);
  const wholeMs = Math.max(...times) - start;
  const share = (ms: number): string => `${(100 * ms) / (wholeMs || 1)}%`;
  return (
    <ol class="waterfall">
      {trail.map(({ at, step, detail }, index) => {
        // Steps are stamped on different hosts, so one can seem to come before its cause.
        const from = Math.min(times[index - 1] ?? at, at);
        return (
          <li key={index} class={TONES[step] ?? "busy"}>
            <span class="step">{step}</span>
            <span class="detail" title={detail}>
              {detail}
            </span>
            <span class="track" aria-hidden="true">
              <span class="bar" style={{ left: share(from - start), width: share(at - from) }} />
            </span>
            <span class="took" title={timeOfDay(at)}>
              {index === 0 ? timeOfDay(at) : `+${span(at - from)}`}
            </span>
          </li>
        );
      })}
    </ol>
  );
}

import type { Explanation } from "@bestir/protocol";
import type { VNode } from "preact";
import type { Tone } from "../parts/state.tsx";
import { span, timeOfDay } from "../parts/time.tsx";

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
export function Waterfall({ trail }: { trail: Explanation["trail"] }): VNode {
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

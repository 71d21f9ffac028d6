import type { VNode } from "preact";
import { usePage } from "../page.ts";
import { useAction } from "../parts/hooks.ts";
import { Problem, Sentence } from "../parts/notice.tsx";
import { timeOfDay } from "../parts/time.tsx";

const HALTS = {
  pause: "The fleet is paused. New sessions are held.",
  stop: "The fleet is stopped. Nothing starts, and nothing is delivered.",
};

/** Notices about the whole fleet, at the top of the page. */
export function Banners(): VNode {
  const { api, fleet, health } = usePage();
  const action = useAction();
  const [link, halt, troubles] = [fleet.link.value, fleet.halt.value, health.troubles.value];
  return (
    <>
      {link.is === "lost" && (
        <p class="banner bad" role="alert">
          <span>
            <Sentence text={link.reason} />{" "}
            {fleet.isKnown.value && `This is the fleet as of ${timeOfDay(link.since)}. `}
            The page keeps trying, and <code>bestir up</code> starts whatever has stopped.
          </span>
        </p>
      )}
      {link.is === "live" && troubles.length > 0 && (
        <p class="banner bad" role="alert">
          <span>
            {troubles.join(" ")} Work may stand still. <code>bestir status</code> says more, and{" "}
            <code>bestir up</code> starts whatever has stopped.
          </span>
        </p>
      )}
      {halt !== "off" && (
        <div class="banner warn" role="status">
          <span>{HALTS[halt]}</span>
          <button type="button" aria-busy={action.busy} onClick={() => action.run(api.liftHalt)}>
            Lift the halt
          </button>
          <Problem error={action.error} />
        </div>
      )}
    </>
  );
}

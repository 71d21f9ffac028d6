import type { VNode } from "preact";
import { PANE_SHARE } from "../browser/layout.ts";
import { usePage } from "../page.ts";

const KEY_STEP = 3;

/** Sets the side pane's width, by drag or by arrow keys. */
export function Divider(): VNode {
  const { paneShare } = usePage().layout;
  const set = (share: number): void => {
    paneShare.value = Math.min(Math.max(share, PANE_SHARE.min), PANE_SHARE.max);
  };
  return (
    <hr
      class="divider"
      tabIndex={0}
      aria-label="Width of the side pane"
      aria-orientation="vertical"
      aria-valuemin={PANE_SHARE.min}
      aria-valuemax={PANE_SHARE.max}
      aria-valuenow={Math.round(paneShare.value)}
      onKeyDown={({ key }) =>
        set(paneShare.value + ({ ArrowLeft: KEY_STEP, ArrowRight: -KEY_STEP }[key] ?? 0))
      }
      onDblClick={() => set(PANE_SHARE.usual)}
      onPointerDown={(event) => {
        event.preventDefault();
        event.currentTarget.setPointerCapture(event.pointerId);
      }}
      onPointerMove={({ currentTarget, pointerId, clientX }) => {
        if (currentTarget.hasPointerCapture(pointerId)) set(100 - (100 * clientX) / innerWidth);
      }}
    />
  );
}

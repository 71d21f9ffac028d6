import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { usePage } from "../page.ts";
import { useSize } from "../parts/hooks.ts";
import { Icon } from "../parts/icon.tsx";
import { Entry } from "./entry.tsx";

const ENTRIES_AT_ONCE = 20;
/** Below this width, an entry's answers go below its text. */
const BESIDE_WIDTH_MIN = 640;

/** Who needs a person, most urgent first. */
export function Inbox(): VNode {
  const { address, fleet, layout, shownInbox } = usePage();
  const entries = shownInbox.entries.value;
  const needs = fleet.inbox.value.length;
  const linked = address.place.value.entry;
  const linkedAt = entries.findIndex(({ entry }) => entry.id === linked);
  const [askedMax, setShownMax] = useState(ENTRIES_AT_ONCE);
  const shownMax = Math.max(askedMax, linkedAt + 1);
  // A link to an entry that was here, and has been dealt with here, needs no explaining.
  const lastFound = useRef<string | null>(null);
  if (linkedAt >= 0) lastFound.current = linked;
  useLayoutEffect(() => {
    if (linked !== null) layout.inboxFolded.value = false;
  }, [linked]);
  const setPointedAt = (is: boolean): void => {
    shownInbox.isPointedAt.value = is;
  };
  useLayoutEffect(() => () => setPointedAt(false), []);
  const section = useRef<HTMLElement>(null);
  const { width } = useSize(section);
  const heading = useRef<HTMLButtonElement>(null);
  const nothing =
    fleet.link.value.is === "live" ? "Nothing needs you" : "Nothing needed you when last seen";
  const folded = layout.inboxFolded.value;

  // An entry that is dealt with goes, and would take the focus with it.
  const hadFocus = document.activeElement?.closest(".entry") != null;
  useLayoutEffect(() => {
    if (hadFocus && document.activeElement === document.body) heading.current?.focus();
  });

  return (
    <section
      ref={section}
      class={needs > 0 ? "inbox" : "inbox clear"}
      aria-label="Needs you"
      onPointerEnter={({ pointerType }) => setPointedAt(pointerType !== "touch")}
      onPointerLeave={() => setPointedAt(false)}
    >
      <h2>
        <button
          ref={heading}
          id="inbox"
          type="button"
          class="bare"
          aria-expanded={entries.length > 0 ? !folded : undefined}
          onClick={() => (layout.inboxFolded.value = entries.length > 0 && !folded)}
        >
          <Icon name={needs > 0 ? "chevron" : "tick"} />
          <span aria-live="polite">
            {needs > 0 ? "Needs you " : nothing}
            {needs > 0 && <span class="count">{needs}</span>}
          </span>
        </button>
      </h2>
      {linked !== null && linked !== lastFound.current && (
        <p class="gone warn" role="status">
          The entry that this link is for has been dealt with, or has been withdrawn.
        </p>
      )}
      {entries.length > 0 && !folded && width > 0 && (
        <div class="entries">
          {entries.slice(0, shownMax).map((shown) => (
            <Entry key={shown.entry.id} {...shown} isNarrow={width < BESIDE_WIDTH_MIN} />
          ))}
          {entries.length > shownMax && (
            <button
              type="button"
              class="quiet"
              onClick={() => setShownMax(shownMax + ENTRIES_AT_ONCE)}
            >
              Show more ({entries.length - shownMax} left)
            </button>
          )}
        </div>
      )}
    </section>
  );
}

import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { usePage } from "../page.ts";
import { Icon } from "../parts/icon.tsx";
import { Entry } from "./entry.tsx";

const ENTRIES_AT_ONCE = 20;

/** Who needs a person, most urgent first. */
export function Inbox(): VNode {
  const { fleet, layout } = usePage();
  const entries = fleet.inbox.value;
  const [shownMax, setShownMax] = useState(ENTRIES_AT_ONCE);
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
    <section class={entries.length > 0 ? "inbox" : "inbox clear"} aria-label="Needs you">
      <h2>
        <button
          ref={heading}
          id="inbox"
          type="button"
          class="bare"
          aria-expanded={entries.length > 0 ? !folded : undefined}
          onClick={() => (layout.inboxFolded.value = entries.length > 0 && !folded)}
        >
          <Icon name={entries.length > 0 ? "chevron" : "tick"} />
          <span aria-live="polite">
            {entries.length > 0 ? "Needs you " : nothing}
            {entries.length > 0 && <span class="count">{entries.length}</span>}
          </span>
        </button>
      </h2>
      {entries.length > 0 && !folded && (
        <div class="entries">
          {entries.slice(0, shownMax).map((entry) => (
            <Entry key={entry.id} entry={entry} />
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

import type { ComponentChildren, VNode } from "preact";
import { PaneTab } from "../browser/layout.ts";
import { usePage } from "../page.ts";

interface TabsProps {
  readonly counts: Partial<Record<PaneTab, number | undefined>>;
  readonly children: ComponentChildren;
}

export function Tabs({ counts, children }: TabsProps): VNode {
  const { paneTab } = usePage().layout;
  const tabs = PaneTab.options;

  function onKeyDown({ key }: KeyboardEvent): void {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[key];
    const next = by && tabs.at((tabs.indexOf(paneTab.value) + by) % tabs.length);
    if (!next) return;
    paneTab.value = next;
    document.getElementById(`tab-${next}`)?.focus();
  }

  return (
    <>
      <div class="tabs" role="tablist" onKeyDown={onKeyDown}>
        {tabs.map((tab) => (
          <button
            key={tab}
            id={`tab-${tab}`}
            type="button"
            class="bare"
            role="tab"
            aria-selected={tab === paneTab.value}
            tabIndex={tab === paneTab.value ? 0 : -1}
            onClick={() => (paneTab.value = tab)}
          >
            {tab} {(counts[tab] ?? 0) > 0 && <span class="count">{counts[tab]}</span>}
          </button>
        ))}
      </div>
      <div class="panel" role="tabpanel" aria-labelledby={`tab-${paneTab.value}`}>
        {children}
      </div>
    </>
  );
}

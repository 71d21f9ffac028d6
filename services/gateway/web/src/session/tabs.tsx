import type { ComponentChildren, VNode } from "preact";
import type { PaneTab } from "../browser/layout.ts";

interface TabsProps {
  readonly tabs: readonly PaneTab[];
  readonly chosen: PaneTab;
  readonly onChoose: (tab: PaneTab) => void;
  readonly counts: Partial<Record<PaneTab, number | undefined>>;
  readonly children: ComponentChildren;
}

export function Tabs({ tabs, chosen, onChoose, counts, children }: TabsProps): VNode {
  function onKeyDown({ key }: KeyboardEvent): void {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[key];
    const next = by && tabs.at((tabs.indexOf(chosen) + by) % tabs.length);
    if (!next) return;
    onChoose(next);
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
            aria-selected={tab === chosen}
            tabIndex={tab === chosen ? 0 : -1}
            onClick={() => onChoose(tab)}
          >
            {tab} {(counts[tab] ?? 0) > 0 && <span class="count">{counts[tab]}</span>}
          </button>
        ))}
      </div>
      <div class="panel" role="tabpanel" aria-labelledby={`tab-${chosen}`}>
        {children}
      </div>
    </>
  );
}

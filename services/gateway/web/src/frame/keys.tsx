import type { VNode } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { type Page, usePage } from "../page.ts";
import { Modal } from "../parts/forms.tsx";

const TYPING = 'textarea, select, input:not([type="radio"], [type="checkbox"])';

/** Those that have no `act` are handled where they apply. No single key changes the fleet. */
const KEYS: readonly { keys: string[]; does: string; act?: (page: Page, key: string) => void }[] = [
  {
    keys: ["i"],
    does: "Go to what needs you",
    act(page) {
      page.layout.inboxFolded.value = false;
      focusInFleet(page, ".entry h3 a", "#inbox");
    },
  },
  { keys: ["f"], does: "Go to the tree", act: (page) => focusInFleet(page, "#tree") },
  { keys: ["/"], does: "Search", act: (page) => focusInFleet(page, "#search") },
  { keys: ["↑", "↓", "j", "k"], does: "Move in the tree" },
  { keys: ["←", "→"], does: "Fold and unfold" },
  { keys: ["Enter"], does: "Open the row" },
  {
    keys: ["1", "2", "3", "4", "5"],
    does: "Timeline, terminal, items, conversation, changes",
    act(_, key) {
      document.querySelectorAll<HTMLElement>('[role="tab"]')[Number(key) - 1]?.click();
      focusSoon('.panel [tabindex="0"]');
    },
  },
  {
    keys: ["t"],
    does: "Type in its terminal",
    act({ layout }) {
      layout.paneTab.value = "terminal";
      focusSoon(".pane .console textarea");
    },
  },
  { keys: ["Ctrl ]"], does: "Leave a terminal" },
  { keys: ["r"], does: "Write it a follow-up", act: () => focusSoon(".follow-up textarea") },
  { keys: ["Esc"], does: "Leave a field, or close the pane" },
  { keys: ["n"], does: "Start a session", act: ({ modal }) => (modal.value = { is: "start" }) },
  { keys: ["d"], does: "Digest", act: ({ address }) => address.go({ view: "digest" }) },
  { keys: ["s"], does: "Stats", act: ({ address }) => address.go({ view: "stats" }) },
  { keys: ["?"], does: "This list", act: ({ modal }) => (modal.value = { is: "keys" }) },
];

/** Focuses the first of these that exists, once what was just changed has been rendered. */
function focusSoon(...selectors: string[]): void {
  queueMicrotask(() => {
    const found = selectors.map((selector) => document.querySelector<HTMLElement>(selector));
    found.find((element) => element !== null)?.focus();
  });
}

function focusInFleet({ address }: Page, ...selectors: string[]): void {
  if (!document.querySelector(".lists")?.checkVisibility({ visibilityProperty: true }))
    address.go({});
  focusSoon(...selectors);
}

export function useShortcuts(): void {
  const page = usePage();
  useLayoutEffect(() => {
    function onKeyDown(event: KeyboardEvent): void {
      const { key, target, ctrlKey, metaKey, altKey } = event;
      if (ctrlKey || metaKey || altKey || page.modal.value || !(target instanceof HTMLElement))
        return;
      if (target.closest(".xterm")) return;
      const isTyping = target.matches(TYPING);
      if (key === "Escape") {
        if (isTyping) target.blur();
        else document.getElementById("close-pane")?.click();
      }
      const act = isTyping ? undefined : KEYS.find(({ keys }) => keys.includes(key))?.act;
      if (act === undefined) return;
      event.preventDefault();
      act(page, key);
    }
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, [page]);
}

export function Keys(): VNode {
  return (
    <Modal title="Keys">
      <dl class="keys">
        {KEYS.map(({ keys, does }) => (
          <div key={does}>
            <dt>{does}</dt>
            <dd>
              {keys.map((key) => (
                <kbd key={key}>{key}</kbd>
              ))}
            </dd>
          </div>
        ))}
      </dl>
    </Modal>
  );
}

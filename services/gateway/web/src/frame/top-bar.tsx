import type { VNode } from "preact";
import { linkTo } from "../browser/address.ts";
import { Theme } from "../browser/layout.ts";
import { usePage } from "../page.ts";
import { Icon } from "../parts/icon.tsx";

const LINK_WORDS = {
  connecting: "Connecting",
  live: "Live",
  degraded: "Degraded",
  lost: "Disconnected",
  locked: "Locked",
};

export function TopBar(): VNode {
  const { address, fleet, health, layout, modal } = usePage();
  const { view } = address.place.value;
  const { is } = fleet.link.value;
  const link = is === "live" && health.troubles.value.length > 0 ? "degraded" : is;
  const needs = fleet.inbox.value.length;
  const theme = layout.theme.value;
  const nextTheme = Theme.options[Theme.options.indexOf(theme) + 1] ?? "system";
  const themeLabel = `Theme: ${theme}. Change to ${nextTheme}`;
  return (
    <header class="top-bar">
      <h1>
        <img src="icon.svg" alt="" /> <span>Bestir</span>
      </h1>
      <nav aria-label="Views">
        <a href={linkTo({})} aria-current={view === "fleet" ? "page" : undefined}>
          Fleet{" "}
          {needs > 0 && (
            <span class="count" title="Needs you">
              {needs}
            </span>
          )}
        </a>
        <a href={linkTo({ view: "digest" })} aria-current={view === "digest" ? "page" : undefined}>
          Digest
        </a>
        <a href={linkTo({ view: "stats" })} aria-current={view === "stats" ? "page" : undefined}>
          Stats
        </a>
      </nav>
      <span class={`link-state is-${link}`} role="status">
        <span class="dot" /> <span>{LINK_WORDS[link]}</span>
      </span>
      <button
        type="button"
        class="quiet square with-keyboard"
        aria-label="Keys"
        title="Keys (?)"
        onClick={() => (modal.value = { is: "keys" })}
      >
        <Icon name="keys" />
      </button>
      <button
        type="button"
        class="quiet square"
        aria-label={themeLabel}
        title={themeLabel}
        onClick={() => (layout.theme.value = nextTheme)}
      >
        <Icon name={theme} />
      </button>
      <button
        type="button"
        class="quiet square"
        aria-label="Lock"
        title="Lock: forget the token in this browser"
        onClick={() => (modal.value = { is: "lock" })}
      >
        <Icon name="lock" />
      </button>
      <button
        type="button"
        class="primary"
        aria-label="New session"
        onClick={() => (modal.value = { is: "start" })}
      >
        <Icon name="plus" /> <span>New session</span>
      </button>
    </header>
  );
}

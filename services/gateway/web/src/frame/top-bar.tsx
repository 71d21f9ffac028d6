import type { VNode } from "preact";
import { linkTo } from "../browser/address.ts";
import { Theme } from "../browser/kept.ts";
import { usePage } from "../page.ts";
import { useAction } from "../parts/hooks.ts";
import { Icon, IconButton } from "../parts/icon.tsx";
import { Problem, Sentence } from "../parts/text.tsx";
import { timeOfDay } from "../parts/time.tsx";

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
  const opening = (is: "keys" | "lock" | "start") => () => (modal.value = { is });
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
      <IconButton
        icon="keys"
        label="Keys"
        title="Keys (?)"
        look="with-keyboard"
        onClick={opening("keys")}
      />
      <IconButton
        icon={theme}
        label={themeLabel}
        title={themeLabel}
        onClick={() => (layout.theme.value = nextTheme)}
      />
      <IconButton
        icon="lock"
        label="Lock"
        title="Lock: forget the token in this browser"
        onClick={opening("lock")}
      />
      <button type="button" class="primary" aria-label="New session" onClick={opening("start")}>
        <Icon name="plus" /> <span>New session</span>
      </button>
    </header>
  );
}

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

import type { SessionView } from "@bestir/protocol";
import { effect, signal } from "@preact/signals";
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { Address, Token } from "./browser/address.ts";
import { Clock } from "./browser/device.ts";
import { Drafts, StartDraft } from "./browser/drafts.ts";
import { Layout, Unread } from "./browser/kept.ts";
import { Api } from "./gateway/api.ts";
import { Fleet } from "./gateway/fleet.ts";
import { Figures, Health } from "./gateway/polled.ts";
import { ShownInbox } from "./inbox/shown.ts";

type OpenModal = { is: "start" | "keys" | "lock" } | { is: "abort"; session: SessionView };

/** All the state that outlasts a component. */
export class Page {
  readonly token = new Token();
  readonly address = new Address(this.token);
  readonly clock = new Clock();
  readonly layout = new Layout();
  readonly unread = new Unread();
  readonly api = new Api(this.token.current);
  readonly fleet = new Fleet(this.api);
  readonly figures = new Figures(this.api);
  readonly modal = signal<OpenModal | null>(null);
  readonly health = new Health(this.api);
  readonly shownInbox = new ShownInbox(this.fleet, this.clock);
  readonly drafts = new Drafts();
  readonly startDraft = new StartDraft();

  closeModal = (): void => {
    this.modal.value = null;
  };

  constructor() {
    const { address, api, clock, fleet, figures, health, layout, token, unread } = this;
    let following = new AbortController();
    token.current.subscribe(() => {
      following.abort();
      following = new AbortController();
      void fleet.follow(following.signal);
    });
    fleet.link.subscribe(({ is }) => {
      if (is === "locked") token.wasRefused();
      if (is !== "live") return;
      token.wasTaken();
      figures.retry();
      void health.refresh();
    });
    clock.now.subscribe(() => {
      if (fleet.link.peek().is === "live") void health.refresh();
    });
    effect(() => {
      const { isKnown, hasPast, sessions } = fleet;
      // With nothing recent, the archive is yet to be read.
      if (isKnown.value && (hasPast.value || sessions.peek().length > 0)) {
        unread.beginWith(sessions.peek());
      }
    });
    effect(() => {
      const { view, open } = address.place.value;
      const isListed = fleet.members.value.some(({ key }) => open === null || key === open);
      const isSearching = layout.search.value.trim() !== "";
      if (view === "stats" || isSearching || (fleet.isKnown.value && !isListed)) {
        api.wantsPast.value = true;
      }
    });
    effect(() => {
      const { now, visible } = clock;
      if (!visible.value || fleet.link.value.is !== "live") return;
      // An agent at work spends tokens with no change that the fleet would tell of.
      const isSpending = fleet.sessions.peek().some(({ status }) => status === "working");
      const [tick, change] = [now.value, fleet.changed.value];
      void fleet.checkouts.refresh();
      figures.refresh(isSpending ? tick : change);
    });
    effect(() => {
      document.documentElement.dataset.theme = layout.theme.value;
    });
    effect(() => {
      const needs = fleet.inbox.value.length;
      const isLost = fleet.link.value.is === "lost";
      document.title = isLost
        ? "Disconnected · Bestir"
        : needs > 0
          ? `(${needs}) Bestir`
          : "Bestir";
      const icon = document.querySelector('link[rel="icon"]');
      const href = needs > 0 ? "icon-alert.svg" : "icon.svg";
      if (icon?.getAttribute("href") !== href) icon?.setAttribute("href", href);
    });
  }
}

export const PageContext = createContext<Page | null>(null);

export function usePage(): Page {
  const page = useContext(PageContext);
  if (page === null) throw new Error("A component was rendered outside the page.");
  return page;
}

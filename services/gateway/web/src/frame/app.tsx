import type { VNode } from "preact";
import { tokenIn } from "../browser/address.ts";
import { PANE_SHARE } from "../browser/kept.ts";
import { Digest } from "../digest/digest.tsx";
import { Inbox } from "../inbox/inbox.tsx";
import { usePage } from "../page.ts";
import { FormFooter, Modal } from "../parts/forms.tsx";
import { useAction } from "../parts/hooks.ts";
import { Empty, Problem } from "../parts/text.tsx";
import { Abort } from "../session/abort.tsx";
import { Pane } from "../session/pane.tsx";
import { Start } from "../session/start.tsx";
import { Stats } from "../stats/stats.tsx";
import { Overview } from "../tree/overview.tsx";
import { Keys, useShortcuts } from "./keys.tsx";
import { Banners, TopBar } from "./top-bar.tsx";

export function App(): VNode {
  const { address, fleet, modal } = usePage();
  useShortcuts();
  const link = fleet.link.value.is;
  if (link === "locked") return <Locked />;

  const View = { fleet: FleetView, digest: Digest, stats: Stats }[address.place.value.view];
  const open = modal.value;
  return (
    <div class={`app ${link}`}>
      <TopBar />
      <Banners />
      {fleet.isKnown.value && <View />}
      {open?.is === "start" && <Start />}
      {open?.is === "abort" && <Abort session={open.session} />}
      {open?.is === "lock" && <Lock />}
      {open?.is === "keys" && <Keys />}
    </div>
  );
}

function FleetView(): VNode {
  const { address, layout } = usePage();
  const { open } = address.place.value;
  return (
    <main
      class={open === null ? "fleet" : "fleet with-pane"}
      style={{ "--pane": `${layout.paneShare.value}%` }}
    >
      <div class="lists">
        <Inbox />
        <Overview />
      </div>
      {open !== null && (
        <>
          <Divider />
          <Pane open={open} />
        </>
      )}
    </main>
  );
}

const KEY_STEP = 3;

/** Sets the side pane's width, by drag or by arrow keys. */
function Divider(): VNode {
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

function Locked(): VNode {
  const { token } = usePage();
  const wasRefused = token.current.value !== null;
  return (
    <main class="locked">
      <Empty title="This page needs its link">
        <p>
          Run <code>bestir dashboard</code>, which opens it. Or paste the link that it prints.
        </p>
        <form
          class="reply"
          onSubmit={(event) => {
            event.preventDefault();
            token.offer(tokenIn(String(new FormData(event.currentTarget).get("link"))));
          }}
        >
          <input
            name="link"
            type="password"
            autocomplete="off"
            aria-label="Link or token"
            placeholder="Link or token"
            required
          />
          <button type="submit" class="primary">
            Open
          </button>
        </form>
        <Problem error={wasRefused ? "The gateway does not take that token." : null} />
      </Empty>
    </main>
  );
}

function Lock(): VNode {
  const { closeModal, token } = usePage();
  const action = useAction();
  function onSubmit(event: Event): void {
    event.preventDefault();
    closeModal();
    token.forget();
  }
  return (
    <Modal title="Lock this browser?">
      <form onSubmit={onSubmit}>
        <p>
          It forgets the token in every tab, and needs the link from <code>bestir dashboard</code>{" "}
          again.
        </p>
        <FormFooter action={action} verb="Lock" tone="primary" />
      </form>
    </Modal>
  );
}

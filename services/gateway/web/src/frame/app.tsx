import type { VNode } from "preact";
import { Digest } from "../digest/digest.tsx";
import { Inbox } from "../inbox/inbox.tsx";
import { usePage } from "../page.ts";
import { Abort } from "../session/abort.tsx";
import { Pane } from "../session/pane.tsx";
import { Start } from "../session/start.tsx";
import { Stats } from "../stats/stats.tsx";
import { Overview } from "../tree/overview.tsx";
import { Banners } from "./banners.tsx";
import { Divider } from "./divider.tsx";
import { Keys, useShortcuts } from "./keys.tsx";
import { Lock, Locked } from "./locked.tsx";
import { TopBar } from "./top-bar.tsx";

export function App(): VNode {
  const { address, fleet, modal } = usePage();
  useShortcuts();
  const link = fleet.link.value.is;
  if (link === "locked") return <Locked />;

  const View = { fleet: FleetView, digest: Digest, stats: Stats }[address.place.value.view];
  const open = modal.value;
  const close = (): void => {
    modal.value = null;
  };
  return (
    <div class={`app ${link}`}>
      <TopBar />
      <Banners />
      {fleet.isKnown.value && <View />}
      {open?.is === "start" && <Start onClose={close} />}
      {open?.is === "abort" && <Abort session={open.session} onClose={close} />}
      {open?.is === "lock" && <Lock onClose={close} />}
      {open?.is === "keys" && <Keys onClose={close} />}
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

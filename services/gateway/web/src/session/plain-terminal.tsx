import { describeRunning } from "@bestir/core";
import type { Checkout, TerminalView } from "@bestir/protocol";
import type { VNode } from "preact";
import { usePage } from "../page.ts";
import { useAction } from "../parts/hooks.ts";
import { Empty, Problem } from "../parts/notice.tsx";
import { Terminal } from "../terminal/terminal.tsx";
import { checkoutFacts, Facts } from "./facts.tsx";

export function PlainTerminal({
  terminal,
  checkout,
}: {
  terminal: TerminalView;
  checkout: Checkout | null;
}): VNode {
  const { api } = usePage();
  const action = useAction();
  const { host, id, state, snapshot } = terminal;
  return (
    <>
      <div class="summary">
        <Facts
          facts={[
            ["Running", describeRunning(terminal)],
            ["Host", host],
            ["Id", <code key="id">{id}</code>],
            ["Folder", snapshot.cwd],
            ...checkoutFacts(checkout),
          ]}
        />
      </div>
      <div class="panel">
        {state === "active" || state === "unknown" ? (
          <Terminal host={host} id={id} />
        ) : (
          <Empty title="It has no shell running">
            <p>Waking it starts one in the same folder, and resumes its agent if it had one.</p>
            <button
              type="button"
              aria-busy={action.busy}
              onClick={() => action.run(() => api.wakeTerminal(terminal))}
            >
              Wake
            </button>
            <Problem error={action.error} />
          </Empty>
        )}
      </div>
    </>
  );
}

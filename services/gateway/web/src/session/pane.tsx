import { describeRunning, isEndedStatus, type Member } from "@bestir/core";
import type { Checkout, TerminalView } from "@bestir/protocol";
import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { usePage } from "../page.ts";
import { useAction } from "../parts/hooks.ts";
import { IconButton } from "../parts/icon.tsx";
import { MemberState, nameOf } from "../parts/state.tsx";
import { Empty, Problem } from "../parts/text.tsx";
import { Terminal } from "../terminal/terminal.tsx";
import { checkoutFacts, Facts } from "./facts.tsx";
import { Session } from "./session.tsx";

/** The side pane, with one session or one plain terminal. */
export function Pane({ open }: { open: string }): VNode {
  const { address, fleet } = usePage();
  const member = fleet.members.value.find(({ key }) => key === open);
  const pane = useRef<HTMLElement>(null);

  useLayoutEffect(() => {
    // In a narrow window the pane covers the tree, which then cannot keep the focus.
    const tree = document.getElementById("tree");
    if (!tree?.checkVisibility({ visibilityProperty: true })) pane.current?.focus();
  }, []);

  function close(): void {
    address.go({});
    requestAnimationFrame(() => document.getElementById("tree")?.focus());
  }

  return (
    <aside
      ref={pane}
      id="pane"
      class="pane"
      tabIndex={-1}
      aria-label={member ? nameOf(member) : "Not found"}
    >
      <header>
        {member && <Title member={member} />}
        <IconButton
          id="close-pane"
          icon="close"
          label="Close"
          title="Close (Esc)"
          onClick={close}
        />
      </header>
      {member === undefined ? (
        fleet.hasPast.value && (
          <Empty title="It is not in the fleet">
            <p>A terminal goes when it is closed, and a session when it is pruned.</p>
          </Empty>
        )
      ) : member.session === null ? (
        <PlainTerminal key={open} terminal={member.terminal} checkout={member.checkout} />
      ) : (
        <Session key={open} session={member.session} checkout={member.checkout} />
      )}
    </aside>
  );
}

function Title({ member }: { member: Member }): VNode {
  const { modal } = usePage();
  const { session } = member;
  const canAbort =
    session !== null && (!isEndedStatus(session.status) || session.terminal !== null);
  return (
    <>
      <h2>{session === null ? `Terminal in ${nameOf(member)}` : nameOf(member)}</h2>
      <MemberState member={member} />
      {canAbort && (
        <button
          type="button"
          class="quiet"
          onClick={() => (modal.value = { is: "abort", session })}
        >
          Abort…
        </button>
      )}
    </>
  );
}

function PlainTerminal({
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

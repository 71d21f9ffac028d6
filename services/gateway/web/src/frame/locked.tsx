import type { VNode } from "preact";
import { tokenIn } from "../browser/token.ts";
import { usePage } from "../page.ts";
import { useAction } from "../parts/hooks.ts";
import { FormFooter, Modal } from "../parts/modal.tsx";
import { Empty, Problem } from "../parts/notice.tsx";

export function Locked(): VNode {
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

export function Lock({ onClose }: { onClose: () => void }): VNode {
  const { token } = usePage();
  const action = useAction();
  function onSubmit(event: Event): void {
    event.preventDefault();
    onClose();
    token.forget();
  }
  return (
    <Modal title="Lock this browser?" onClose={onClose}>
      <form onSubmit={onSubmit}>
        <p>
          It forgets the token in every tab, and needs the link from <code>bestir dashboard</code>{" "}
          again.
        </p>
        <FormFooter action={action} verb="Lock" tone="primary" onCancel={onClose} />
      </form>
    </Modal>
  );
}

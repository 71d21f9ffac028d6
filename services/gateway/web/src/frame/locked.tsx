import type { VNode } from "preact";
import { tokenIn } from "../browser/token.ts";
import { usePage } from "../page.ts";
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

import { approves, type ShownEntry } from "@bestir/core";
import type { VNode } from "preact";
import { Left, useDealing } from "../inbox/dealing.tsx";
import { usePage } from "../page.ts";
import { Problem } from "../parts/notice.tsx";
import { Reply } from "../parts/reply.tsx";

/** The verdict on a `review:me`. It cannot be approved until its diff is shown. */
export function Review({ entry, hasLeft, isShown }: ShownEntry & { isShown: boolean }): VNode {
  const { api, drafts, shownInbox } = usePage();
  const { id } = entry;
  const action = useDealing(id);

  async function sendBack(comments: string): Promise<unknown> {
    if (approves(comments))
      throw new Error(
        "Those words would approve it. Say what to change, or clear them and press Approve.",
      );
    return api.answer(id, comments);
  }

  const hasComments = drafts.of(id).trim() !== "";
  return (
    <footer class="follow-up review" onInput={() => shownInbox.mark(id, "used")}>
      <Problem error={action.error} />
      <div class="verdicts">
        <Reply
          draft={id}
          label="What to change"
          verb="Send back"
          action={action}
          send={sendBack}
          isClosed={hasLeft}
        />
        <button
          type="button"
          class="primary"
          disabled={hasLeft || hasComments || !isShown}
          title={hasComments ? "An approval carries no comments. Clear them first." : undefined}
          aria-busy={action.busy}
          onClick={() => action.run(() => api.answer(id, "approve"))}
        >
          Approve
        </button>
      </div>
      <p class="notes faint">
        {hasLeft && !action.busy ? (
          <span>
            This review <Left entry={entry} />
          </span>
        ) : (
          "Press a line's number to comment on that line."
        )}
      </p>
    </footer>
  );
}

import { reviewId, type ShownEntry } from "@bestir/core";
import type { InboxEntry } from "@bestir/protocol";
import type { VNode } from "preact";
import { usePage } from "../page.ts";
import { type Action, useAction } from "../parts/hooks.ts";

export function isReview({ id }: InboxEntry): boolean {
  return id.endsWith(reviewId(""));
}

/** What an entry is about, without its note. Of a review, that is the list of its files. */
export function matterOf(entry: InboxEntry): string {
  const { text, note } = entry;
  if (isReview(entry))
    return text
      .slice(text.indexOf("\n") + 1)
      .split("\ndiff --git ", 1)
      .join()
      .replace(/^ /gm, "");
  return note && text.endsWith(note) ? text.slice(0, -note.length) : text;
}

/** An action on an entry. Unless it succeeds, the entry stays, so that its refusal can be read. */
export function useDealing(id: string): Action {
  const { shownInbox } = usePage();
  const action = useAction();
  return {
    ...action,
    run: (act) =>
      action.run(async () => {
        shownInbox.mark(id, "used");
        await act();
        shownInbox.mark(id, "closed");
      }),
  };
}

/** Says that an entry has left the inbox, and takes it away. */
export function Left({ entry: { id } }: Pick<ShownEntry, "entry">): VNode {
  const { drafts, shownInbox } = usePage();
  function close(): void {
    drafts.write(id, "");
    shownInbox.mark(id, "closed");
  }
  return (
    <span class="faint" role="status">
      no longer needs you{drafts.of(id) !== "" && ", and your words were not sent"} ·{" "}
      <button type="button" class="bare link" onClick={close}>
        Close
      </button>
    </span>
  );
}

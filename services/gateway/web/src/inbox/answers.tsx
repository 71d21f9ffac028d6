import { plainText, type ShownEntry } from "@bestir/core";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { usePage } from "../page.ts";
import type { Action } from "../parts/hooks.ts";
import { followUpWords, Reply } from "../parts/reply.tsx";
import { isReview } from "./dealing.tsx";

const ALLOWING: Readonly<Record<string, string>> = {
  allow: "Allow",
  "allow-session": "Allow for this session",
};

interface AnswersProps extends ShownEntry {
  readonly agent: string | undefined;
  readonly action: Action;
}

/** The ways to deal with an entry, other than in its terminal. */
export function Answers({ entry, hasLeft, agent, action }: AnswersProps): VNode | null {
  const { address, api, drafts, layout } = usePage();
  const { id, kind, choices, approval } = entry;
  const session = entry.session?.id ?? "";
  const [followsUp, setFollowsUp] = useState(drafts.of(id) !== "");
  const reply = { draft: id, action, isClosed: hasLeft };
  const answer = (text: string): Promise<unknown> => api.answer(id, text);

  const button = (label: string, act: () => Promise<unknown>, look?: string): VNode => (
    // The second half of a double click would land on the entry that has moved up into this place.
    <button
      key={label}
      type="button"
      class={look}
      disabled={hasLeft}
      onClick={({ detail }) => detail < 2 && action.run(act)}
    >
      {label}
    </button>
  );

  function openChanges(): void {
    layout.paneTab.value = "changes";
    address.go({ open: session });
  }

  if (isReview(entry)) {
    // The pane has gone on to the next review, so the comments on this one show only here.
    if (hasLeft && drafts.of(id) !== "")
      return <Reply {...reply} label="Comments that were not sent" verb="Send" send={answer} />;
    return (
      <button type="button" onClick={openChanges}>
        Review changes
      </button>
    );
  }
  if (approval === "permission" || approval === "plan") {
    const deny = (reason: string): Promise<unknown> =>
      api.answer(id, "deny", reason.trim() || undefined);
    return (
      <>
        {choices.flatMap((choice) =>
          choice === "deny" ? [] : button(ALLOWING[choice] ?? choice, () => answer(choice)),
        )}
        <Reply {...reply} label="Reason to deny, if any" verb="Deny" send={deny} mayBeEmpty />
      </>
    );
  }
  if (kind === "question" || approval === "question") {
    const label = choices.length > 0 ? "Another answer" : "Your answer";
    return (
      <>
        {choices.map((choice) => button(plainText(choice), () => answer(choice)))}
        {(choices.length === 0 || approval) && (
          <Reply {...reply} label={label} verb="Answer" send={answer} />
        )}
      </>
    );
  }
  if (kind === "dialog") return null;
  const send = (text: string, key: string): Promise<unknown> => api.send(session, { text, key });
  return (
    <>
      {followsUp ? (
        <Reply {...reply} {...followUpWords(agent)} send={send} takesFocus={drafts.of(id) === ""} />
      ) : (
        <button type="button" disabled={hasLeft} onClick={() => setFollowsUp(true)}>
          Follow up
        </button>
      )}
      {kind === "dead-wake" && button("Retry", () => api.retry(session))}
      {button("Dismiss", () => api.dismiss(id), "quiet")}
    </>
  );
}

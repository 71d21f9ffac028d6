import { plainText, reviewId, type ShownEntry } from "@bestir/core";
import { type ApprovalKind, bucketKey, type InboxEntry, type InboxKind } from "@bestir/protocol";
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { linkTo } from "../browser/address.ts";
import { usePage } from "../page.ts";
import { followUpWords, Reply } from "../parts/forms.tsx";
import { type Action, useAction } from "../parts/hooks.ts";
import { Icon, type IconName } from "../parts/icon.tsx";
import { SessionLink, type Tone } from "../parts/state.tsx";
import { Problem, Prose, Sentence } from "../parts/text.tsx";
import { Age } from "../parts/time.tsx";
import { Terminal } from "../terminal/terminal.tsx";

/** Choices with more text than this go below their question. */
const CHOICES_BESIDE_LENGTH_MAX = 36;

type Look = readonly [says: string, Tone, IconName, lines: number];

const KINDS: Record<InboxKind | ApprovalKind | "review", Look> = {
  question: ["asks", "warn", "question", 6],
  review: ["asks for your review", "warn", "question", 3],
  permission: ["asks for permission", "warn", "lock", 12],
  plan: ["asks you to approve its plan", "warn", "question", 12],
  dialog: ["is at a dialog", "warn", "terminal", 8],
  blocked: ["is blocked", "warn", "alert", 2],
  "dead-wake": ["missed a wake", "bad", "wake", 2],
  failure: ["failed", "bad", "cross", 2],
};

export function lookOf(entry: InboxEntry): Look {
  return KINDS[isReview(entry) ? "review" : (entry.approval ?? entry.kind)];
}

export function Entry({ entry, hasLeft, isNarrow }: ShownEntry & { isNarrow: boolean }): VNode {
  const { address, api, fleet, shownInbox } = usePage();
  const { id, kind, approval, note, session, host, terminal, at } = entry;
  const [says, tone, icon, lines] = lookOf(entry);
  const action = useDealing(id);
  const [showsTerminal, setShowsTerminal] = useState(false);
  const agent = fleet.sessions.value.find((one) => one.id === session?.id)?.agent;
  const isExact = approval === "permission" || isReview(entry);
  const look = isExact ? "command" : kind === "failure" && agent === "exec" ? "output" : "words";
  const isWordy =
    approval !== undefined || entry.choices.join("").length > CHOICES_BESIDE_LENGTH_MAX;

  const article = useRef<HTMLElement>(null);
  const isLinked = address.place.value.entry === id;
  useLayoutEffect(() => {
    if (!isLinked) return;
    article.current?.focus({ preventScroll: true });
    article.current?.scrollIntoView({ block: "start" });
  }, [isLinked]);

  async function readWhole(): Promise<string | null | undefined> {
    const { message } = await api.show(id);
    return message?.kind === "item" ? message.answer : message?.text;
  }
  // The whole of a review is its diff, and that of checks is in the session's pane.
  const hasWhole = session !== null && !isReview(entry) && !id.endsWith("-checks");

  return (
    <article
      ref={article}
      class={`entry ${isWordy ? "wordy" : ""} ${isWordy || isNarrow ? "below" : ""} ${hasLeft ? "left" : ""}`}
      tabIndex={-1}
      aria-current={isLinked}
      aria-busy={action.busy}
      onFocusIn={({ target }) =>
        target instanceof HTMLTextAreaElement && shownInbox.mark(id, "used")
      }
    >
      <span class={tone}>
        <Icon name={icon} />
      </span>
      <div class="need">
        <h3>
          {session === null ? (
            <a href={linkTo({ open: bucketKey(host, terminal ?? "") })}>Terminal {terminal}</a>
          ) : (
            <SessionLink {...session} />
          )}{" "}
          {hasLeft && !action.busy ? (
            <Left entry={entry} />
          ) : (
            <span class="faint">
              {says}
              {at > 0 && (
                <>
                  {" "}
                  · <Age at={at} ago />
                </>
              )}
            </span>
          )}
        </h3>
        <Prose
          text={matterOf(entry)}
          lines={lines}
          as={look}
          readWhole={hasWhole ? readWhole : undefined}
        />
        {note && (
          <p class="faint note">
            <Sentence text={note} />
          </p>
        )}
      </div>
      <div class={approval === "permission" ? "answers after-reading" : "answers"}>
        <Answers entry={entry} hasLeft={hasLeft} agent={agent} action={action} />
        {kind === "dialog" && approval === undefined && (
          <button
            type="button"
            disabled={terminal === null || hasLeft}
            aria-expanded={showsTerminal}
            onClick={() => setShowsTerminal(!showsTerminal)}
          >
            {showsTerminal ? "Hide terminal" : "Answer in terminal"}
          </button>
        )}
        <Problem error={action.error} />
      </div>
      {showsTerminal && <Terminal host={host} id={hasLeft ? null : terminal} takesFocus />}
    </article>
  );
}

const ALLOWING: Readonly<Record<string, string>> = {
  allow: "Allow",
  "allow-session": "Allow for this session",
};

interface AnswersProps extends ShownEntry {
  readonly agent: string | undefined;
  readonly action: Action;
}

/** The ways to deal with an entry, other than in its terminal. */
function Answers({ entry, hasLeft, agent, action }: AnswersProps): VNode | null {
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

import type { ShownEntry } from "@bestir/core";
import { type ApprovalKind, bucketKey, type InboxEntry, type InboxKind } from "@bestir/protocol";
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { linkTo } from "../browser/address.ts";
import { usePage } from "../page.ts";
import { Icon, type IconName } from "../parts/icon.tsx";
import { SessionLink } from "../parts/member.tsx";
import { Problem, Sentence } from "../parts/notice.tsx";
import { Prose } from "../parts/prose.tsx";
import type { Tone } from "../parts/state.tsx";
import { Age } from "../parts/time.tsx";
import { Terminal } from "../terminal/terminal.tsx";
import { Answers } from "./answers.tsx";
import { isReview, Left, matterOf, useDealing } from "./dealing.tsx";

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

import { plainText, reviewId } from "@bestir/core";
import { bucketKey, type InboxEntry, type InboxKind } from "@bestir/protocol";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { linkTo } from "../browser/address.ts";
import { usePage } from "../page.ts";
import { type Action, useAction } from "../parts/hooks.ts";
import { Icon, type IconName } from "../parts/icon.tsx";
import { SessionLink } from "../parts/member.tsx";
import { Problem } from "../parts/notice.tsx";
import { Prose } from "../parts/prose.tsx";
import { Reply } from "../parts/reply.tsx";
import type { Tone } from "../parts/state.tsx";
import { Age } from "../parts/time.tsx";
import { Terminal } from "../terminal/terminal.tsx";

/** Choices with more text than this go below their question. */
const CHOICES_BESIDE_LENGTH_MAX = 36;

const KINDS: Record<InboxKind, readonly [says: string, Tone, IconName]> = {
  question: ["asks", "warn", "question"],
  dialog: ["is at a dialog", "warn", "terminal"],
  blocked: ["is blocked", "warn", "alert"],
  "dead-wake": ["missed a wake", "bad", "wake"],
  failure: ["failed", "bad", "cross"],
};

export function Entry({ entry }: { entry: InboxEntry }): VNode {
  const { kind, session, host, terminal, text, at } = entry;
  const [says, tone, icon] = KINDS[kind];
  const action = useAction();
  const sessions = usePage().fleet.sessions.value;
  const isOutput =
    kind === "failure" && sessions.some(({ id, agent }) => id === session?.id && agent === "exec");
  // A review holds a diff, which needs its columns and is read from the top.
  const look = entry.id.endsWith(reviewId("")) ? "command" : isOutput ? "output" : "words";
  const isWordy = entry.choices.join("").length > CHOICES_BESIDE_LENGTH_MAX;
  const [showsTerminal, setShowsTerminal] = useState(false);
  return (
    <article class={isWordy ? "entry wordy" : "entry"} aria-busy={action.busy}>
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
          <span class="faint">
            {says}
            {at > 0 && (
              <>
                {" "}
                · <Age at={at} ago />
              </>
            )}
          </span>
        </h3>
        <Prose text={text} lines={kind === "question" ? 6 : 2} as={look} />
      </div>
      <div class="answers">
        {kind !== "dialog" ? (
          <Answers entry={entry} action={action} />
        ) : (
          <button
            type="button"
            disabled={terminal === null}
            aria-expanded={showsTerminal}
            onClick={() => setShowsTerminal(!showsTerminal)}
          >
            {showsTerminal ? "Hide terminal" : "Answer in terminal"}
          </button>
        )}
      </div>
      <Problem error={action.error} />
      {showsTerminal && terminal !== null && <Terminal host={host} id={terminal} takesFocus />}
    </article>
  );
}

function Answers({ entry, action }: { entry: InboxEntry; action: Action }): VNode {
  const { api } = usePage();
  const { id, kind, choices } = entry;
  const session = entry.session?.id ?? "";
  const [followsUp, setFollowsUp] = useState(false);

  const button = (label: string, act: () => Promise<unknown>, look?: string): VNode => (
    // The second half of a double click would land on the entry that has moved up into this place.
    <button
      key={label}
      type="button"
      class={look}
      onClick={({ detail }) => detail < 2 && action.run(act)}
    >
      {label}
    </button>
  );

  if (kind === "question") {
    const answer = (text: string): Promise<unknown> => api.answer(id, text);
    if (choices.length === 0) {
      return <Reply draft={id} label="Your answer" verb="Answer" action={action} send={answer} />;
    }
    return <>{choices.map((choice) => button(plainText(choice), () => answer(choice)))}</>;
  }
  const send = (text: string): Promise<unknown> => api.send(session, text, "queue");
  return (
    <>
      {followsUp ? (
        <Reply
          draft={id}
          label="Your follow-up"
          verb="Send"
          action={action}
          send={send}
          takesFocus
        />
      ) : (
        <button type="button" onClick={() => setFollowsUp(true)}>
          Follow up
        </button>
      )}
      {kind === "dead-wake" && button("Retry", () => api.retry(session))}
      {button("Dismiss", () => api.dismiss(id), "quiet")}
    </>
  );
}

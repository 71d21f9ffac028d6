import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { usePage } from "../page.ts";
import type { Action } from "./hooks.ts";

interface ReplyProps {
  /** Names the draft, which outlasts this form until it has been sent. */
  readonly draft: string;
  readonly label: string;
  readonly verb: string;
  readonly action: Action;
  readonly send: (text: string) => Promise<unknown>;
  readonly takesFocus?: boolean;
  readonly children?: ComponentChildren;
}

/** A text to send. Enter sends it and Shift+Enter breaks the line. A failure leaves it in place. */
export function Reply({
  draft,
  label,
  verb,
  action,
  send,
  takesFocus,
  children,
}: ReplyProps): VNode {
  const { drafts } = usePage();
  const [text, setText] = useState(drafts.get(draft) ?? "");
  const field = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => {
    if (takesFocus) field.current?.focus();
  }, []);
  const write = (now: string): void => {
    if (now === "") drafts.delete(draft);
    else drafts.set(draft, now);
    setText(now);
  };
  const submit = (event: Event): void => {
    event.preventDefault();
    if (text.trim() !== "") action.run(() => send(text).then(() => write("")));
  };
  return (
    <form class="reply" onSubmit={submit}>
      <textarea
        ref={field}
        rows={1}
        value={text}
        aria-label={label}
        placeholder={`${label}…`}
        readOnly={action.busy}
        onInput={(event) => write(event.currentTarget.value)}
        onKeyDown={(event) => {
          if (event.key === "Enter" && !event.shiftKey && !event.isComposing) submit(event);
        }}
      />
      {children}
      <button type="submit" disabled={text.trim() === ""} aria-busy={action.busy}>
        {verb}
      </button>
    </form>
  );
}

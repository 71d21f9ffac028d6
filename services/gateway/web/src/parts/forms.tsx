// What a person fills in: a reply, a box to tick, and a dialog.
import type { ComponentChildren, VNode } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { isTouchScreen } from "../browser/device.ts";
import { usePage } from "../page.ts";
import type { Action } from "./hooks.ts";
import { IconButton } from "./icon.tsx";
import { Problem } from "./text.tsx";

interface Way {
  readonly verb: string;
  readonly hint?: string;
  /** `key` is the same for a repeat of the same text. */
  readonly send: (text: string, key: string) => Promise<unknown>;
}

interface ReplyProps extends Way {
  /** Names the draft, which outlasts this form until it has been sent. */
  readonly draft: string;
  readonly label: string;
  readonly action: Action;
  /** A second button, which sends the same text in another way. */
  readonly otherWay?: Way | undefined;
  readonly takesFocus?: boolean;
  readonly mayBeEmpty?: boolean;
  readonly isCommand?: boolean;
  /** The text can still be edited and copied, but not sent. */
  readonly isClosed?: boolean;
}

/**
 * A text to send. Enter sends it and Shift+Enter breaks the line, except on a touch screen, whose
 * keyboard has no Shift+Enter. A failure leaves the text in place.
 */
export function Reply(props: ReplyProps): VNode {
  const { draft, label, action, otherWay, takesFocus, mayBeEmpty, isCommand, isClosed } = props;
  const { drafts } = usePage();
  const text = drafts.of(draft);
  const field = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => {
    if (takesFocus) field.current?.focus();
  }, []);
  const canSend = !isClosed && (mayBeEmpty || text.trim() !== "");
  const submit = (event: Event, { send }: Way = props): void => {
    event.preventDefault();
    if (canSend) action.run(() => drafts.send(draft, send));
  };
  return (
    <form class={isCommand ? "reply command" : "reply"} onSubmit={submit}>
      <textarea
        ref={field}
        rows={1}
        value={text}
        aria-label={label}
        placeholder={`${label}…`}
        readOnly={action.busy}
        {...(isCommand && { autocapitalize: "off", spellcheck: false })}
        onInput={(event) => drafts.write(draft, event.currentTarget.value)}
        onKeyDown={(event) => {
          const { key, shiftKey, ctrlKey, metaKey, isComposing } = event;
          const breaksLine = shiftKey || (isTouchScreen() && !ctrlKey && !metaKey);
          if (key === "Enter" && !breaksLine && !isComposing) submit(event);
        }}
      />
      <button type="submit" title={props.hint} disabled={!canSend} aria-busy={action.busy}>
        {props.verb}
      </button>
      {otherWay && (
        <button
          type="button"
          title={otherWay.hint}
          disabled={!canSend}
          aria-busy={action.busy}
          onClick={(event) => submit(event, otherWay)}
        >
          {otherWay.verb}
        </button>
      )}
    </form>
  );
}

/** How to ask for a follow-up. A shell command's is run as it stands, so its field must say that. */
export function followUpWords(
  agent: string | undefined,
): Pick<ReplyProps, "label" | "verb" | "isCommand"> {
  return agent === "exec"
    ? { label: "Shell command to run next", verb: "Run", isCommand: true }
    : { label: "Send a follow-up", verb: "Send" };
}

interface OptionProps {
  readonly checked: boolean;
  readonly onChange: (checked: boolean) => void;
  readonly children: ComponentChildren;
}

export function Option({ checked, onChange, children }: OptionProps): VNode {
  return (
    <label class="option">
      <input
        type="checkbox"
        checked={checked}
        onChange={({ currentTarget }) => onChange(currentTarget.checked)}
      />
      {children}
    </label>
  );
}

/** The browser's own dialog, which holds the focus, takes Escape, and gives the focus back. */
export function Modal({ title, children }: { title: string; children: ComponentChildren }): VNode {
  const { closeModal } = usePage();
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    return () => element?.close();
  }, []);
  return (
    <dialog ref={dialog} aria-labelledby={heading} onClose={closeModal}>
      <h2 id={heading}>{title}</h2>
      {children}
      <IconButton icon="close" label="Close" look="close" onClick={closeModal} />
    </dialog>
  );
}

interface FormFooterProps {
  readonly action: Action;
  /** The words on the button that submits. */
  readonly verb: string;
  readonly tone: "primary" | "danger";
}

/** The end of a form in a dialog: why its last try failed, and its two buttons. */
export function FormFooter({ action, verb, tone }: FormFooterProps): VNode {
  return (
    <>
      <Problem error={action.error} />
      <footer>
        <button type="button" onClick={usePage().closeModal}>
          Cancel
        </button>
        <button type="submit" class={tone} aria-busy={action.busy}>
          {verb}
        </button>
      </footer>
    </>
  );
}

import type { ComponentChildren, VNode } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import type { Action } from "./hooks.ts";
import { Icon } from "./icon.tsx";
import { Problem } from "./notice.tsx";

interface ModalProps {
  readonly title: string;
  readonly onClose: () => void;
  readonly children: ComponentChildren;
}

/** The browser's own dialog, which holds the focus, takes Escape, and gives the focus back. */
export function Modal({ title, onClose, children }: ModalProps): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    return () => element?.close();
  }, []);
  return (
    <dialog ref={dialog} aria-labelledby={heading} onClose={onClose}>
      <h2 id={heading}>{title}</h2>
      {children}
      <button type="button" class="quiet square close" aria-label="Close" onClick={onClose}>
        <Icon name="close" />
      </button>
    </dialog>
  );
}

interface FormFooterProps {
  readonly action: Action;
  /** The words on the button that submits. */
  readonly verb: string;
  readonly tone: "primary" | "danger";
  readonly onCancel: () => void;
}

/** The end of a form in a dialog: why its last try failed, and its two buttons. */
export function FormFooter({ action, verb, tone, onCancel }: FormFooterProps): VNode {
  return (
    <>
      <Problem error={action.error} />
      <footer>
        <button type="button" onClick={onCancel}>
          Cancel
        </button>
        <button type="submit" class={tone} aria-busy={action.busy}>
          {verb}
        </button>
      </footer>
    </>
  );
}

import type { VNode } from "preact";
import { Problem } from "./notice.tsx";
import type { Action } from "./use-action.ts";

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

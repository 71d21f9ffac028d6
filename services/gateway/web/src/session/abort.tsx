import { goingBelow, isEndedStatus, oneLine } from "@bestir/core";
import { NAME_LENGTH_MAX, type SessionView } from "@bestir/protocol";
import type { VNode } from "preact";
import { usePage } from "../page.ts";
import { FormFooter, Modal } from "../parts/forms.tsx";
import { useAction } from "../parts/hooks.ts";

export function describeGoing(count: number): string {
  return count === 1
    ? "1 session below it is still going"
    : `${count} sessions below it are still going`;
}

export function Abort({ session }: { session: SessionView }): VNode {
  const { api, closeModal, fleet } = usePage();
  const action = useAction();
  const going = goingBelow(fleet.sessions.value, session.id);
  const isOver = isEndedStatus(session.status) && session.terminal === null;

  function onSubmit(event: SubmitEvent & { currentTarget: HTMLFormElement }): void {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    const how = { cascade: isOver || form.has("cascade"), force: form.has("force") };
    action.run(() => api.abort(session.id, how).then(closeModal));
  }

  return (
    <Modal title={`Abort ${oneLine(session.name, NAME_LENGTH_MAX)}?`}>
      <form onSubmit={onSubmit}>
        <p>
          {isOver
            ? "It has ended."
            : "This ends its work and its processes. A follow-up can resume the conversation."}{" "}
          {going > 0 &&
            `${describeGoing(going)}${isOver ? ", which this ends." : ", and will go on unless this box is ticked."}`}
        </p>
        {going > 0 && !isOver && (
          <label class="option">
            <input type="checkbox" name="cascade" defaultChecked={isEndedStatus(session.status)} />{" "}
            Abort everything below it too
          </label>
        )}
        <label class="option">
          <input type="checkbox" name="force" /> Kill at once, with no time to clean up
        </label>
        <FormFooter action={action} verb="Abort" tone="danger" />
      </form>
    </Modal>
  );
}

import { isEndedStatus, listOf, oneLine } from "@bestir/core";
import {
  LABEL_LENGTH_MAX,
  type SessionDetail,
  type SessionView,
  type WakeView,
} from "@bestir/protocol";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { usePage } from "../page.ts";
import { followUpWords, Option, Reply } from "../parts/forms.tsx";
import { useAction } from "../parts/hooks.ts";
import { Problem } from "../parts/text.tsx";

interface FollowUpProps {
  readonly session: SessionView;
  readonly detail: SessionDetail | undefined;
  readonly wakes: readonly WakeView[] | undefined;
}

interface Sent {
  /** Of the item, or of the wake that tells. */
  readonly id: string;
  readonly note: string;
  readonly droppedChecks?: readonly string[] | undefined;
}

/** Gives a session more work, or tells it something that bears on the work that it has. */
export function FollowUp({ session: { id, status, agent }, detail, wakes }: FollowUpProps): VNode {
  const { api, fleet } = usePage();
  const action = useAction();
  const [interrupts, setInterrupts] = useState(false);
  const [keepsChecks, setKeepsChecks] = useState(false);
  const [sent, setSent] = useState<Sent | null>(null);
  const [isBusy, hasEnded] = [status === "working", isEndedStatus(status)];
  // Work that has failed, or that lands, keeps its checks by itself.
  const isSettled = hasEnded && status !== "failed" && status !== "superseded";
  const mayLoseChecks = isSettled && detail?.land === null && detail.checks.length > 0;

  async function send(text: string, key: string): Promise<void> {
    const ifBusy = isBusy && interrupts ? "force" : "queue";
    const keepChecks = mayLoseChecks && keepsChecks;
    const { item, droppedChecks } = await api.send(id, { text, key, ifBusy, keepChecks });
    const note = isBusy && !interrupts ? "Sent. It goes in when this turn ends." : "Sent.";
    setSent({ id: item, note, droppedChecks });
    setInterrupts(false);
  }

  async function tell(text: string, key: string): Promise<void> {
    const { wake } = await api.tell(id, text, key);
    setSent({ id: wake, note: "Told. It hears this at its next step." });
  }

  // Each note lasts as long as what it says is so.
  const item = detail?.items.find((one) => one.id === sent?.id);
  const delivery = item?.delivery ?? wakes?.find((one) => one.id === sent?.id)?.state ?? "queued";
  const note =
    fleet.halt.value === "stop" ? "Sent. It is held until the halt is lifted." : sent?.note;
  const isCurrent = item === undefined || item === detail?.items.at(-1);
  const dropped = isCurrent ? sent?.droppedChecks : undefined;

  const telling = {
    verb: "Tell",
    hint: "It hears this at its next step, and its task stands",
    send: tell,
  };
  return (
    <footer class="follow-up">
      <Problem error={action.error} />
      <Reply
        draft={id}
        {...followUpWords(agent)}
        hint="New work, which takes the place of its task"
        action={action}
        send={send}
        otherWay={hasEnded || agent === "exec" ? undefined : telling}
      />
      <div class="notes">
        <p class="faint" role="status">
          {sent !== null && delivery === "queued" && note}{" "}
          {dropped && (
            <span class="warn">
              The follow-up is not held to the checks that the work had:{" "}
              {listOf(dropped.map((check) => oneLine(check, LABEL_LENGTH_MAX)))}.
            </span>
          )}
        </p>
        {isBusy && (
          <Option checked={interrupts} onChange={setInterrupts}>
            Interrupt its turn
          </Option>
        )}
        {mayLoseChecks && (
          <Option checked={keepsChecks} onChange={setKeepsChecks}>
            Keep its checks
          </Option>
        )}
      </div>
    </footer>
  );
}

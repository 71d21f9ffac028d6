import { quoteWord } from "@bestir/core";
import type { Checkout, IfBusy, SessionView } from "@bestir/protocol";
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { useCheckout, useReading } from "../gateway/hooks.ts";
import { usePage } from "../page.ts";
import { useAction } from "../parts/hooks.ts";
import { SessionLink } from "../parts/member.tsx";
import { Empty, Problem, Sentence } from "../parts/notice.tsx";
import { Reply } from "../parts/reply.tsx";
import { toneOf } from "../parts/state.tsx";
import { Age } from "../parts/time.tsx";
import { Tokens } from "../parts/tokens.tsx";
import { Terminal } from "../terminal/terminal.tsx";
import { CheckTally } from "./checks.tsx";
import { checkoutFacts, Facts } from "./facts.tsx";
import { Items } from "./items.tsx";
import { Tabs } from "./tabs.tsx";
import { Timeline } from "./timeline.tsx";

interface SessionProps {
  readonly session: SessionView;
  readonly checkout: Checkout | null;
}

/** Why one session stands where it does, and the ways to move it. */
export function Session({ session, checkout }: SessionProps): VNode {
  const { api, clock, figures, fleet, layout, unread } = usePage();
  const { id, host, agent, cwd } = session;
  const reading = useReading([id, session.parent], () =>
    Promise.all([api.show(id), api.why(id), api.wakes(id)]),
  );
  const [detail, why, wakes] = reading.value ?? [];
  const parent = fleet.sessions.value.find((other) => other.id === session.parent);
  const hasTokens = (figures.bySession.value.get(id)?.tokens.is ?? "none") !== "none";
  const tab = layout.paneTab.value;

  useCheckout(session);
  const isSeen = clock.visible.value;
  useEffect(() => {
    if (isSeen) unread.markRead(session);
  }, [session, isSeen]);

  return (
    <>
      <div class="summary">
        <div class={`why ${toneOf(session.status)}`}>
          <p>{why && <Sentence text={why.conclusion} />}</p>
          {why?.remedy && (
            <p class="remedy">
              {why.remedy.startsWith("bestir ") ? (
                <code>{why.remedy}</code>
              ) : (
                <Sentence text={why.remedy} />
              )}
            </p>
          )}
        </div>
        <Problem error={reading.error} />
        <Facts
          facts={[
            ["Agent", [agent, ...(detail?.args ?? []).map(quoteWord)].join(" ")],
            ["Host", host],
            ["Id", <code key="id">{id}</code>],
            ["Started", <Age key="age" at={session.createdAt} ago />],
            ["Parent", parent && <SessionLink {...parent} />],
            ["Tokens", hasTokens && <Tokens session={id} withTree={false} />],
            ["Folder", cwd],
            ...checkoutFacts(checkout),
            [
              "Checks",
              detail !== undefined && detail.checks.length > 0 && (
                <CheckTally key="checks" checks={detail.checks} />
              ),
              "wide",
            ],
          ]}
        />
      </div>
      <Tabs counts={{ timeline: wakes?.length, items: detail?.items.length }}>
        {tab === "timeline" && why && wakes && (
          <Timeline session={session} why={why} wakes={wakes} />
        )}
        {tab === "items" && detail && <Items session={detail} />}
        {tab === "terminal" &&
          (session.terminal === null ? (
            agent === "pull" ? (
              <NoTerminal why="This agent fetches its own turns, so Bestir runs no process for it." />
            ) : (
              <LastScreen id={id} />
            )
          ) : (
            <Terminal key={session.terminal} host={host} id={session.terminal} />
          ))}
      </Tabs>
      <FollowUp session={session} />
    </>
  );
}

function LastScreen({ id }: { id: string }): VNode | null {
  const { api } = usePage();
  const { value, error } = useReading([id], () => api.screen(id));
  if (value !== null) {
    return (
      <div class="console">
        <pre class="frame">{value.text}</pre>
        <footer>Its last screen. It has no process now, and a follow-up resumes it.</footer>
      </div>
    );
  }
  return error === null ? null : <NoTerminal why={error} />;
}

function NoTerminal({ why }: { why: string }): VNode {
  return (
    <Empty title="No terminal to show">
      <p>
        <Sentence text={why} />
      </p>
    </Empty>
  );
}

function FollowUp({ session: { id, status } }: { session: SessionView }): VNode {
  const { api } = usePage();
  const action = useAction();
  const [interrupts, setInterrupts] = useState(false);
  const [note, setNote] = useState("");
  const canInterrupt = status === "working";

  async function send(text: string): Promise<void> {
    const ifBusy: IfBusy = canInterrupt && interrupts ? "force" : "queue";
    const { held } = await api.send(id, text, ifBusy);
    const waits =
      canInterrupt && ifBusy === "queue" ? "Sent. It goes in when this turn ends." : "Sent.";
    setNote(held ? "Sent. It is held until the halt is lifted." : waits);
    setInterrupts(false);
  }

  return (
    <footer class="follow-up" onInput={() => setNote("")}>
      <Problem error={action.error} />
      <Reply draft={id} label="Send a follow-up" verb="Send" action={action} send={send}>
        {canInterrupt && (
          <label class="option" title="Cut short the turn that is under way">
            <input
              type="checkbox"
              checked={interrupts}
              onChange={() => setInterrupts(!interrupts)}
            />
            Interrupt
          </label>
        )}
      </Reply>
      <p class="faint" role="status">
        {note}
      </p>
    </footer>
  );
}

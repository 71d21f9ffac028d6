import { describeCost, goingBelow, isEndedStatus, quoteWord } from "@bestir/core";
import type { Checkout, SessionView } from "@bestir/protocol";
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { PaneTab } from "../browser/kept.ts";
import { Changes, Review } from "../changes/changes.tsx";
import { Conversation } from "../conversation/conversation.tsx";
import { isReview } from "../inbox/entry.tsx";
import { usePage } from "../page.ts";
import { useCheckout, useReading } from "../parts/hooks.ts";
import { SessionLink, toneOf } from "../parts/state.tsx";
import { Empty, Problem, Sentence } from "../parts/text.tsx";
import { Age } from "../parts/time.tsx";
import { CostByModel, hasCost, Tokens } from "../parts/usage.tsx";
import { Plan } from "../plan/plan.tsx";
import { Terminal } from "../terminal/terminal.tsx";
import { describeGoing } from "./abort.tsx";
import { CheckTally, checkoutFacts, Facts } from "./facts.tsx";
import { FollowUp } from "./follow-up.tsx";
import { Items } from "./items.tsx";
import { Timeline } from "./timeline.tsx";

interface SessionProps {
  readonly session: SessionView;
  readonly checkout: Checkout | null;
}

/** Why one session stands where it does, and the ways to move it. */
export function Session({ session, checkout }: SessionProps): VNode {
  const { api, clock, drafts, figures, fleet, layout, shownInbox, unread } = usePage();
  const { id, host, agent, cwd } = session;
  const reading = useReading([id, session.parent], () =>
    Promise.all([api.show(id), api.why(id), api.wakes(id)]),
  );
  const [detail, why, wakes] = reading.value ?? [];
  const parent = fleet.sessions.value.find((other) => other.id === session.parent);
  const hasTokens = (figures.bySession.value.get(id)?.tokens.is ?? "none") !== "none";
  const tabs = tabsOf(agent);
  const wanted = agent === "plan" ? layout.planTab : layout.paneTab;
  const tab = tabs.includes(wanted.value) ? wanted.value : tabs[0];
  const reviews = shownInbox.entries.value.filter(
    ({ entry }) => entry.session?.id === id && isReview(entry),
  );
  const review = reviews.find(({ hasLeft }) => !hasLeft) ?? reviews[0];
  const isReviewing = tab === "changes" && review !== undefined;
  const [shownReview, setShownReview] = useState<string | null>(null);

  useCheckout(session);
  const isSeen = clock.visible.value;
  useEffect(() => {
    if (isSeen) unread.markRead([session]);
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
        <LeftGoing session={session} />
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
        <Costs id={id} />
      </div>
      <Tabs
        tabs={tabs}
        chosen={tab}
        onChoose={(next) => (wanted.value = next)}
        counts={{ timeline: wakes?.length, items: detail?.items.length }}
      >
        {tab === "plan" && <Plan id={id} />}
        {tab === "timeline" && why && wakes && (
          <Timeline session={session} why={why} wakes={wakes} />
        )}
        {tab === "terminal" && <SessionTerminal {...session} />}
        {tab === "items" && detail && <Items session={detail} />}
        {tab === "conversation" && <Conversation id={id} />}
        {/* A new review must not be judged by the diff of the last. */}
        {tab === "changes" && (
          <Changes
            key={review?.entry.id}
            session={session}
            review={review}
            onShown={setShownReview}
          />
        )}
      </Tabs>
      {isReviewing && (
        <Review key={review.entry.id} {...review} isShown={shownReview === review.entry.id} />
      )}
      {agent !== "plan" && (!isReviewing || drafts.of(id) !== "") && (
        <FollowUp session={session} detail={detail} wakes={wakes} />
      )}
    </>
  );
}

function tabsOf(agent: string): readonly [PaneTab, ...PaneTab[]] {
  if (agent === "plan") return ["plan", "timeline", "items"];
  if (agent === "pull") return ["timeline", "terminal", "items"];
  return ["timeline", "terminal", "items", "conversation", "changes"];
}

/** What an ended session has left running below it, and the way to end that. */
function LeftGoing({ session }: { session: SessionView }): VNode | null {
  const { fleet, modal } = usePage();
  const going = isEndedStatus(session.status) ? goingBelow(fleet.sessions.value, session.id) : 0;
  if (going === 0) return null;
  return (
    <p class="warn">
      {describeGoing(going)}.{" "}
      <button
        type="button"
        class="bare link"
        onClick={() => (modal.value = { is: "abort", session })}
      >
        Abort everything below it…
      </button>
    </p>
  );
}

function Costs({ id }: { id: string }): VNode | null {
  const figures = usePage().figures.bySession.value.get(id);
  if (figures === undefined || !hasCost(figures.treeCost)) return null;
  const { cost, treeCost } = figures;
  const isAlone = JSON.stringify(cost) === JSON.stringify(treeCost);
  const sums = [
    hasCost(cost) && describeCost(cost),
    !isAlone && `${describeCost(treeCost)} with all below it`,
  ];
  return (
    <details class="costs">
      <summary>
        <span class="faint">Cost at list prices</span> {sums.filter(Boolean).join(" · ")}
      </summary>
      <CostByModel cost={treeCost} />
    </details>
  );
}

interface TabsProps {
  readonly tabs: readonly PaneTab[];
  readonly chosen: PaneTab;
  readonly onChoose: (tab: PaneTab) => void;
  readonly counts: Partial<Record<PaneTab, number | undefined>>;
  readonly children: ComponentChildren;
}

function Tabs({ tabs, chosen, onChoose, counts, children }: TabsProps): VNode {
  function onKeyDown({ key }: KeyboardEvent): void {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[key];
    const next = by && tabs.at((tabs.indexOf(chosen) + by) % tabs.length);
    if (!next) return;
    onChoose(next);
    document.getElementById(`tab-${next}`)?.focus();
  }

  return (
    <>
      <div class="tabs" role="tablist" onKeyDown={onKeyDown}>
        {tabs.map((tab) => (
          <button
            key={tab}
            id={`tab-${tab}`}
            type="button"
            class="bare"
            role="tab"
            aria-selected={tab === chosen}
            tabIndex={tab === chosen ? 0 : -1}
            onClick={() => onChoose(tab)}
          >
            {tab} {(counts[tab] ?? 0) > 0 && <span class="count">{counts[tab]}</span>}
          </button>
        ))}
      </div>
      <div class="panel" role="tabpanel" aria-labelledby={`tab-${chosen}`}>
        {children}
      </div>
    </>
  );
}

/** A session's terminal, through each restart of its agent. With no process, its last screen. */
function SessionTerminal({ id, host, agent, terminal }: SessionView): VNode {
  // Once it is there it stays, or keys that were meant for it would become the page's shortcuts.
  const hadTerminal = useRef(false);
  hadTerminal.current ||= terminal !== null;
  if (hadTerminal.current) return <Terminal host={host} id={terminal} />;
  if (agent !== "pull") return <LastScreen id={id} />;
  return <NoTerminal why="This agent fetches its own turns, so Bestir runs no process for it." />;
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

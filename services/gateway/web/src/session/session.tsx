import { describeCost, goingBelow, isEndedStatus, quoteWord } from "@bestir/core";
import type { Checkout, SessionView } from "@bestir/protocol";
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { PaneTab } from "../browser/layout.ts";
import { Changes } from "../changes/changes.tsx";
import { Review } from "../changes/review.tsx";
import { Conversation } from "../conversation/conversation.tsx";
import { useCheckout, useReading } from "../gateway/hooks.ts";
import { isReview } from "../inbox/dealing.tsx";
import { usePage } from "../page.ts";
import { CostByModel, hasCost } from "../parts/cost.tsx";
import { SessionLink } from "../parts/member.tsx";
import { Problem, Sentence } from "../parts/notice.tsx";
import { toneOf } from "../parts/state.tsx";
import { Age } from "../parts/time.tsx";
import { Tokens } from "../parts/tokens.tsx";
import { Plan } from "../plan/plan.tsx";
import { describeGoing } from "./abort.tsx";
import { CheckTally } from "./checks.tsx";
import { checkoutFacts, Facts } from "./facts.tsx";
import { FollowUp } from "./follow-up.tsx";
import { Items } from "./items.tsx";
import { SessionTerminal } from "./session-terminal.tsx";
import { Tabs } from "./tabs.tsx";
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
        {tab === "terminal" && <SessionTerminal session={session} />}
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

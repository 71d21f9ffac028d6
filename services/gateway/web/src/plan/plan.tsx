import { isEndedStatus, listOf, oneLine } from "@bestir/core";
import { NAME_LENGTH_MAX, type SessionView } from "@bestir/protocol";
import type { VNode } from "preact";
import { linkTo } from "../browser/address.ts";
import { usePage } from "../page.ts";
import { useReading } from "../parts/hooks.ts";
import { SessionLink, State, toneOf } from "../parts/state.tsx";
import { Problem } from "../parts/text.tsx";

/** A larger graph is slow to lay out, and too large to read. */
const TASKS_DRAWN_MAX = 150;

/** A plan's tasks as the graph of what comes after what, and the queues in which they land. */
export function Plan({ id }: { id: string }): VNode {
  const sessions = usePage().fleet.sessions.value;
  const tasks = sessions.filter(({ parent }) => parent === id);
  const count = (is: (task: SessionView) => boolean): number => tasks.filter(is).length;
  const unfinishedFirst = (): SessionView[] =>
    tasks.toSorted((a, b) => Number(isEndedStatus(a.status)) - Number(isEndedStatus(b.status)));
  const drawn =
    tasks.length > TASKS_DRAWN_MAX ? unfinishedFirst().slice(0, TASKS_DRAWN_MAX) : tasks;
  const queues = new Set(tasks.flatMap(({ landing }) => landing?.queue ?? []));
  return (
    <div class="plan">
      <h3>
        Tasks{" "}
        <span class="faint">
          {count(({ status }) => status === "done")} of {tasks.length} done,{" "}
          {count(({ landed }) => landed !== null)} landed
          {drawn.length < tasks.length && `. ${drawn.length} are drawn, and the tree has them all.`}
        </span>
      </h3>
      {drawn.length > 0 && <Graph tasks={drawn} />}
      <h3>Landing queue</h3>
      {queues.size === 0 && <p class="faint">None of its tasks is waiting to land.</p>}
      {[...queues].map((queue) => (
        <Queue key={queue} name={queue} sessions={sessions} />
      ))}
    </div>
  );
}

function Graph({ tasks }: { tasks: readonly SessionView[] }): VNode {
  const { value: drawing, error } = useReading(
    [],
    async () => (await import("./layout.ts")).drawingOf(tasks),
    tasks
      .map(({ id }) => id)
      .sort()
      .join(),
  );
  const byId = new Map(tasks.map((task) => [task.id, task]));
  const nameOf = (id: string): string => oneLine(byId.get(id)?.name ?? id, NAME_LENGTH_MAX);
  if (drawing === null) return <Problem error={error} />;
  const { width, height, boxes, arrows } = drawing;
  return (
    <div class="graph">
      <svg width={width} height={height} aria-hidden="true">
        <marker
          id="arrow-head"
          viewBox="0 0 6 6"
          refX="6"
          refY="3"
          markerWidth="5"
          markerHeight="5"
          orient="auto"
        >
          <path d="M0 0l6 3-6 3z" />
        </marker>
        {arrows.map(({ from, to, points }) => (
          <polyline
            key={`${from} ${to}`}
            class={byId.get(from)?.status === "done" ? "met" : undefined}
            points={points}
          />
        ))}
      </svg>
      <ul aria-label="Tasks">
        {tasks.map(({ id, status, summary, after, landed, landing }) => (
          <li
            key={id}
            class={toneOf(status)}
            style={inPixels(boxes.get(id))}
            hidden={!boxes.has(id)}
          >
            <a href={linkTo({ open: id })} title={summary}>
              <b>{nameOf(id)}</b>
              <span>
                <State state={status} />{" "}
                <span class="faint">{landing ? "to land" : landed && "landed"}</span>
              </span>
              {after.length > 0 && <span class="unseen">after {listOf(after.map(nameOf))}</span>}
            </a>
          </li>
        ))}
      </ul>
    </div>
  );
}

function inPixels(lengths: object = {}): Record<string, string> {
  return Object.fromEntries(Object.entries(lengths).map(([name, length]) => [name, `${length}px`]));
}

/** All who stand in it, from this plan or not, since any of them may be ahead. */
function Queue({ name, sessions }: { name: string; sessions: readonly SessionView[] }): VNode {
  const waiting = sessions
    .filter(({ landing }) => landing?.queue === name)
    .sort((a, b) => (a.landing?.order ?? 0) - (b.landing?.order ?? 0));
  return (
    <>
      <p class="faint">For {name.replace(/\/\.git$/, "")}</p>
      <ol class="queue" aria-label="Landing queue">
        {waiting.map((session) => (
          <li key={session.id}>
            <SessionLink {...session} /> <span class="faint">{session.awaited}</span>
          </li>
        ))}
      </ol>
    </>
  );
}

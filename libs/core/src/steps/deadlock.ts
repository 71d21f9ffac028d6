import type { Placed, Session } from "../ledger/state.ts";
import {
  isAbout,
  nameOf,
  nextItem,
  openItem,
  queuedWakes,
  standingBlock,
} from "../sessions/session.ts";
import { armedWaits, childrenAtWork } from "../sessions/waiting.ts";
import { listOf } from "../text.ts";
import { circleClosedBy } from "../waits/waits.ts";
import { rest, type Step, speakAgain, type Timing } from "./step.ts";

interface Deadlock {
  /** The entry that completed it. */
  readonly closedBy: Placed<"wait" | "report">;
  readonly text: string;
}

/** For a session that waits. If nothing can end that, its parent is told once, after a grace. */
export function aboutDeadlock(session: Session, now: number, timing: Timing): Step | null {
  const item = openItem(session);
  if (item === null || standingBlock(session) !== null) return null;
  const deadlock = circle(session) ?? unansweredChildren(session);
  // A circle can also close when another session stops, which this one is not told of.
  if (deadlock === null) return waitsOnlyForSessions(session) ? rest(timing.waitGraceMs) : null;

  const { closedBy, text } = deadlock;
  const told = item.reports.some(
    (report) => isAbout(report, "deadlock") && report.seq > closedBy.seq,
  );
  if (told) return null;
  // That entry may bear another machine's time, which is no use if it is far ahead of this one's.
  const closedAt = closedBy.at > now + timing.waitGraceMs ? 0 : closedBy.at;
  const leftMs = Math.max(closedAt, session.receipt?.at ?? 0) + timing.waitGraceMs - now;
  return leftMs > 0 ? rest(leftMs) : speakAgain(session, item, now, "deadlock", "blocked", text);
}

function waitsOnlyForSessions(session: Session): boolean {
  const kinds = armedWaits(session).map(({ entry }) => entry.on.kind);
  return kinds.length > 0 && kinds.every((kind) => kind === "session" || kind === "children");
}

function circle(session: Session): Deadlock | null {
  const found = circleClosedBy(session);
  if (found === null) return null;
  const text = `These wait for each other, and for nothing else: ${listOf(found.members.map(nameOf))}.`;
  return { closedBy: found.wait.entry, text };
}

/** Children that wait for the session while it waits for them. A dialog needs a person, so it is left out. */
function unansweredChildren(session: Session): Deadlock | null {
  const hasOtherNews =
    queuedWakes(session).length > 0 ||
    armedWaits(session).some(({ entry }) => entry.on.kind !== "children");
  const children = childrenAtWork(session);
  const blocks = children.flatMap(
    (child) => (nextItem(child) === null && standingBlock(child)) || [],
  );
  const [closedBy] = blocks.sort((a, b) => b.seq - a.seq);
  if (hasOtherNews || closedBy === undefined || blocks.length < children.length) return null;
  if (blocks.some((block) => isAbout(block, "dialog", "illegible"))) return null;
  const names = listOf(children.map(nameOf));
  return {
    closedBy,
    text: `It waits only for blocked children, and has not answered them: ${names}.`,
  };
}

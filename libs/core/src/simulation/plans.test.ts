// This runs a plan, with dependencies, retries, reviews and landings, on two wake-routers, two
// runners and a small model of git. A person sends, aborts, adds tasks and commits to the target
// meanwhile. The rules are the real ones. The runner's steps of a landing are modelled, and it may
// crash between any two. No task may start before its dependencies or beyond `parallel`, land
// twice, land a change that its reviewer did not approve, or be done without having landed, and no
// commit of the target may fail the check. Once the crashes stop, the plan must have all its tasks,
// and must have ended or be blocked with the name of each task that holds it.
import assert from "node:assert";
import { expect, test } from "vitest";
import { hasEnded, latestItem, standingBlock } from "../sessions/session.ts";
import { forEachSeed } from "./dice.testlib.ts";
import { passes } from "./git.testlib.ts";
import { PLAN, PlanWorld } from "./plan-world.testlib.ts";
import { View } from "./store.testlib.ts";

const plannedIn = (entries) => entries.flatMap(({ plan }) => plan?.tasks ?? []);

function mayStart({ store: { entries }, agents, parallel }, id) {
  for (const earlier of plannedIn(entries).find((task) => task.id === id)?.after ?? []) {
    const isDone = entries.some(
      ({ session, type, kind }) => session === earlier && type === "outcome" && kind === "done",
    );
    assert(isDone, `${id} started before ${earlier} was done`);
  }
  const alive = [...agents.values()].filter(({ isAlive }) => isAlive).length;
  assert(alive < parallel, `${id} started beside ${alive} others, with parallel ${parallel}`);
}

/** A task lands again only for a follow-up, or for a later `done` that overtook the one that landed. */
function isRepeat(task, earlier, later) {
  const item = task.itemsById.get(later.item);
  if (earlier.item !== later.item) return item.dispatch.afresh !== undefined;
  return earlier.report === later.report || item.verdicts.has(earlier.report);
}

function targetIsSound({ git, approved }, plan) {
  const latest = new Map();
  for (const commit of git.main) {
    const landing = git.commits.get(commit);
    const { files, work } = landing;
    assert(passes(files), `${commit} is on the target, and fails its check`);
    // The person made this one.
    if (work === undefined) continue;
    const task = plan.children.find(({ id }) => id === landing.task);
    const { outcome, reports } = task.itemsById.get(landing.item);
    const wasOvertaken = reports.findLast(({ by }) => by === "agent").id !== landing.report;
    assert(
      outcome?.kind !== "aborted" || wasOvertaken,
      `${landing.item} is aborted, and has landed`,
    );
    const earlier = latest.get(task);
    assert(!(earlier && isRepeat(task, earlier, landing)), `${task.id} landed twice`);
    latest.set(task, landing);
    const needsReview = task.first.dispatch.checks.some((check) => check.startsWith("review:"));
    const isApproved = approved.has(JSON.stringify(git.changesOf(work)));
    assert(isApproved || !needsReview, `${commit} landed with a change that nobody approved`);
  }
}

function doneHasLanded({ git }, task) {
  for (const { id, outcome, submissions } of task.items) {
    if (outcome?.kind !== "done") continue;
    const work = submissions.get(outcome.cause)?.commit;
    const hasWork = (commit) => git.filesOf(commit)[task.id] === git.filesOf(work)[task.id];
    assert(work && git.main.some(hasWork), `${id} is done, and has not landed`);
  }
}

/** Only an abort excuses a task that was never made. */
function isWhole({ store: { entries } }, plan) {
  for (const { id, dispatch, outcome } of plan.items) {
    if (outcome?.kind === "aborted" || outcome?.kind === "superseded") continue;
    const owed = plannedIn(entries.slice(0, dispatch.seq)).map((task) => task.id);
    const made = plan.children.filter(
      ({ first }) => first.dispatch.seq < (outcome?.seq ?? Infinity),
    );
    const missing = owed.filter((task) => !made.some((child) => child.id === task));
    assert.deepEqual(missing, [], `${id} lacks tasks`);
  }
}

/** A task waits for the last item that the other had been given, even if an earlier one gets done. */
function isMet({ items }, task) {
  const last = items.findLastIndex(({ dispatch }) => dispatch.seq < task.first.dispatch.seq);
  return items.slice(last).some(({ outcome }) => outcome?.kind === "done");
}

/** Whatever has not ended is blocked, or comes after something that is stuck, and the plan says so. */
function endsOrSaysWhy(plan) {
  const causes = plan.children.flatMap((task) => {
    if (hasEnded(task)) return [];
    if (standingBlock(task) !== null) return task;
    const unmet = plan.children.filter(
      (one) => task.spec.after.includes(one.id) && !isMet(one, task),
    );
    assert(unmet.length > 0, `${task.id} is stuck for no cause`);
    return unmet.filter(hasEnded);
  });
  if (hasEnded(plan)) return;
  const said = standingBlock(plan)?.text ?? "";
  const isTold = causes.length > 0 && causes.every(({ id }) => said.includes(`(${id})`));
  assert(isTold, `the plan has not ended, and says ${JSON.stringify(said)}`);
}

test("under any order of moves and crashes, a plan keeps its order and its cap, lands each task once, and ends or says why", () => {
  const reached = new Set();
  const { isReplay } = forEachSeed(
    24,
    (seed) => new PlanWorld(seed),
    (world) => {
      world.onLaunch = (id) => mayStart(world, id);
      world.storm();
      world.calm();
      const plan = new View(world.store).get(PLAN);
      targetIsSound(world, plan);
      for (const task of plan.children) doneHasLanded(world, task);
      isWhole(world, plan);
      endsOrSaysWhy(plan);
      reached.add(`plan ${latestItem(plan).outcome?.kind ?? "blocked"}`);
      for (const { type, afresh, spec, results } of world.store.entries) {
        reached.add(afresh ? "retry" : spec?.reviews ? "reviewer" : type);
        if (results) reached.add(results.at(-1).summary);
      }
    },
  );
  if (isReplay) return;
  expect([...reached]).toEqual(
    expect.arrayContaining([
      ...["plan done", "plan failed", "plan blocked", "retry", "reviewer", "review", "landed"],
      ...["it conflicts", "it fails on top of the target"],
    ]),
  );
}, 3_600_000);

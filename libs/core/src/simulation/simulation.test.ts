// This runs the rules alone, on a simulated clock: two wake-routers and a runner whose views lag,
// and up to seven agents that dispatch, send, wait, report and abort at random, while any of them
// may crash. Nothing may be heard twice, no `done` may be accepted before its checks and its
// children, and no `blocked` may be minted after a final report or sent with its item's outcome.
// Once the crashes stop, every item must get an outcome, every result must reach a parent that is
// still at work, and a wait that the log has met must be settled before the clock moves.
import assert from "node:assert";
import { expect, test } from "vitest";
import { deliveryState, isDelivered, wakeState } from "../sessions/session.ts";
import { forEachSeed } from "./dice.testlib.ts";
import { View } from "./store.testlib.ts";
import { World } from "./world.testlib.ts";

// The world itself fails a second copy of a message, a second process, and an entry that fits nothing.

function safety(world, session) {
  const { heard } = world.agents.get(session.id);
  for (const message of new Set([...session.deliveries.keys(), ...heard.keys()])) {
    const isRecorded = ["recorded", "answered"].includes(deliveryState(session, message));
    assert.equal(isRecorded, heard.has(message), `the log is wrong about ${message}`);
  }
  for (const item of session.items.filter(({ outcome }) => outcome.kind === "done")) {
    const report = item.reports.find(({ id }) => id === item.outcome.cause);
    const results = item.rounds.get(report.id)?.results ?? [];
    for (const check of item.dispatch.checks ?? []) {
      const passed = results.some((one) => one.check === check && one.result === "pass");
      assert(passed, `${item.id} is done, and its check has not passed`);
    }
    const aborts = world.store.entries
      .slice(item.dispatch.seq, report.seq)
      .filter((entry) => entry.type === "abort" && entry.session === session.id);
    assert.deepEqual(aborts, [], `${item.id} is done by a report made after an abort`);
    for (const owed of session.children.flatMap(({ items }) => items)) {
      if (owed.dispatch.seq > report.seq || owed.outcome.kind === "superseded") continue;
      const wake = session.wakes.get(owed.id);
      const sentAt = heard.has(wake.id) ? session.deliveries.get(wake.id).attempt.entry.seq : 0;
      const inTime = owed.outcome.seq < item.outcome.seq && sentAt < report.seq;
      assert(inTime, `${item.id} was done before it had heard of ${owed.id}`);
    }
  }
}

/** No `blocked` or `pending` goes in with the outcome of its item, or after it. */
function nothingIsStale(session) {
  const sentAt = (wake) => wake && session.deliveries.get(wake.id)?.attempt?.entry.seq;
  for (const { id, reports } of session.children.flatMap(({ items }) => items)) {
    for (const wake of reports.flatMap((report) => session.wakes.get(report.id) ?? [])) {
      const isStale = sentAt(wake) >= sentAt(session.wakes.get(id));
      assert(!isStale, `${wake.id} was sent with the outcome of its item, or after it`);
    }
  }
}

/** Rules read the backlog in place of the history, so it must lack nothing, however the logs were read. */
function backlogIsWhole(session) {
  const { undecided, undelivered, unheard, unminted } = session.backlog;
  const idsOf = (things) => [...things].map(({ id }) => id).join();
  const isOver = (wake) => wake && (wake.suppressed !== null || isDelivered(session, wake.id));
  assert.equal(idsOf(undecided), idsOf(session.items.filter(({ outcome }) => outcome === null)));
  assert.equal(
    idsOf(undelivered),
    idsOf([...session.wakes.values()].filter((one) => !isOver(one))),
  );
  for (const item of session.children.flatMap(({ items }) => items)) {
    const isOwed = item.outcome?.kind !== "superseded" && !isOver(session.wakes.get(item.id));
    assert.equal(unheard.has(item), isOwed, `the backlog is wrong about ${item.id}`);
    const isDue = isOwed && item.outcome !== null && !session.wakes.has(item.id);
    assert.equal(unminted.has(item.id), isDue, `the backlog is wrong about the wake of ${item.id}`);
  }
}

function liveness(world, session) {
  assert(!world.agents.get(session.id).isAlive, `${session.id} keeps its process for ever`);
  for (const { id, outcome } of session.items) assert(outcome, `${id} never gets an outcome`);
  for (const { entry, settle } of session.waits) {
    assert(settle === null || session.wakes.has(entry.id), `${entry.id} is settled with no wake`);
  }
  for (const wake of session.wakes.values()) {
    assert.notEqual(wakeState(session, wake), "queued", `${wake.id} is queued for ever`);
  }
  for (const { id, dispatch, outcome } of session.children.flatMap(({ items }) => items)) {
    if (outcome === null || outcome.kind === "superseded") continue;
    const wake = session.wakes.get(id);
    assert.equal(wake?.kind, outcome.kind, `the outcome of ${id} has no wake`);
    // Only the end of the parent's work excuses a result that it never heard.
    const wasCutShort = session.items.some(
      (own) => own.outcome.seq > dispatch.seq && !["done", "superseded"].includes(own.outcome.kind),
    );
    const wasTooLate = session.items.some(({ outcome: own, reports }) => {
      const said = reports.find((report) => report.id === own.cause);
      return own.kind === "done" && said.seq < dispatch.seq && dispatch.seq < own.seq;
    });
    const hadEnded = session.items.findLast((own) => own.dispatch.seq < dispatch.seq).outcome;
    const isExcused =
      outcome.kind === "skipped" || wasCutShort || wasTooLate || hadEnded.seq < dispatch.seq;
    assert(isExcused || world.agents.get(session.id).heard.has(wake.id), `${wake.id} was lost`);
  }
}

test("under any order of moves and crashes, nothing is heard twice or done too soon, and all work ends", () => {
  const reached = new Set();
  const { isReplay } = forEachSeed(
    75,
    (seed) => new World(seed),
    (world) => {
      world.storm();
      const wakesFirst = new View(world.store, { wakesFirst: true });
      for (const view of [...world.views, wakesFirst]) view.ledger.sessions.forEach(backlogIsWhole);
      world.calm();
      const { sessions } = new View(world.store).ledger;
      for (const session of sessions.values()) liveness(world, session);
      for (const session of sessions.values()) safety(world, session);
      sessions.forEach(nothingIsStale);
      for (const { entry, settle } of [...sessions.values()].flatMap(({ waits }) => waits)) {
        if (settle !== null) reached.add(`${entry.on.kind} ${settle.result}`);
      }
      for (const { type, kind, via } of world.store.entries) {
        reached.add([type, kind ?? via].filter(Boolean).join(" "));
      }
      for (const { kind } of world.store.wakes) reached.add(`wake ${kind}`);
    },
  );
  if (isReplay) return;
  expect([...reached]).toEqual(
    expect.arrayContaining([
      ...["attempt warm", "attempt cold", "miss", "drop", "verdict", "check", "settle", "abort"],
      ...["done", "failed", "aborted", "skipped", "superseded"].map((kind) => `outcome ${kind}`),
      ...["done", "blocked", "pending", "refused", "wait"].map((kind) => `wake ${kind}`),
      ...["time", "file", "ci", "pr", "answer", "session", "children"].map((kind) => `${kind} met`),
      "session expired",
    ]),
  );
}, 3_600_000);

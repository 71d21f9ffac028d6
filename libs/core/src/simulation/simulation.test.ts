// This runs the rules alone, on a simulated clock: two wake-routers and a runner whose views lag,
// and up to seven agents that dispatch, send, wait, report and abort at random, while any of them
// may crash. Nothing may be heard twice, no `done` may be accepted before its checks and its
// children, and no `blocked` may be minted after a final report or sent with its item's outcome.
// Once the crashes stop, every item must get an outcome, every result must reach a parent that is
// still at work, and a wait that the log has met must be settled before the clock moves.
import assert from "node:assert";
import { expect, test } from "vitest";
import { newToHost } from "../ledger/followers.ts";
import { Ledger } from "../ledger/ledger.ts";
import { deliveryState, isDelivered, wakeState } from "../sessions/session.ts";
import { isWaiting } from "../sessions/waiting.ts";
import { aboutDeadlock } from "../steps/deadlock.ts";
import { POLICY } from "../steps/step.testlib.ts";
import { nextTurn, turnText } from "../wakes/turn.ts";
import { wakesDue } from "../wakes/wakes.ts";
import { forEachSeed } from "./dice.testlib.ts";
import { View } from "./store.testlib.ts";
import { HOSTS, World } from "./world.testlib.ts";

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
    const aborts = world.store.facts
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

test("forgetting closed trees at any moment, and reading them back, changes no decision", () => {
  const reached = new Set();
  const { isReplay } = forEachSeed(
    12,
    (seed) => new World(seed, { trees: 3 }),
    (world) => {
      const { store } = world;
      const whole = new View(store, { neverForgets: true });
      // Every rule is a function of a session, so sessions that are equal lead to the same decisions.
      const compare = () => {
        for (const view of [
          ...world.views,
          new View(store),
          new View(store, { wakesFirst: true }),
        ]) {
          for (const [id, session] of whole.catchUp().ledger.sessions) {
            assert.equal(
              fingerprint(view.catchUp().get(id)),
              fingerprint(session),
              `${id} differs`,
            );
          }
        }
      };
      for (let round = 0; round < 4; round++) {
        world.storm({ length: 250, archives: true });
        world.repeatOldWrites();
        compare();
        world.calm();
        world.dismissAll();
      }
      compare();
      const { sessions } = whole.ledger;
      for (const session of sessions.values()) liveness(world, session);
      for (const session of sessions.values()) safety(world, session);

      const archived = new Set();
      for (const { type, session, groups = [] } of store.entries) {
        if (archived.has(session)) reached.add(`${type} after archiving`);
        for (const { id } of groups.flatMap((group) => group.sessions)) {
          reached.add(archived.has(id) ? "archived again" : "archived");
          archived.add(id);
        }
      }
      if (new View(store).repeats.size > 0) reached.add("repeat");
    },
  );
  if (isReplay) return;
  const reopened = ["dispatch", "receipt", "outcome"].map((type) => `${type} after archiving`);
  expect([...reached]).toEqual(expect.arrayContaining([...reopened, "archived again", "repeat"]));
}, 3_600_000);

/** All of a session, with the others that it refers to by their ids. */
function fingerprint(session) {
  return JSON.stringify(session, (key, value) => {
    if (key !== "" && value?.backlog) return value.id;
    if (key === "previous") return value?.id;
    if (!(value instanceof Map || value instanceof Set)) return value;
    // What is due is sorted when it is asked for, and wakes are in order in `wakes` itself.
    const isOrdered = key !== "unminted" && key !== "unheard" && key !== "undelivered";
    return isOrdered ? [...value] : [...value.keys()].map((one) => one.id ?? one).sort();
  });
}

test("a host that is sent only what it follows takes the same steps as one that is sent all", () => {
  const counts = { sent: 0, all: 0, earlier: 0 };
  const { isReplay } = forEachSeed(
    40,
    (seed) => new World(seed, { trees: 2 }),
    (world) => {
      world.storm();
      const { entries, wakes } = world.store;
      for (const host of HOSTS) {
        const [whole, own] = [new Ledger(), new Ledger()];
        const send = (seq) => {
          if (seq <= (own.sessions.get(entries[seq - 1].session)?.seq ?? 0)) return;
          assert.equal(own.applyEntry(entries[seq - 1], seq), null);
          counts.sent++;
        };
        for (const [index, entry] of entries.entries()) {
          const seq = index + 1;
          whole.applyEntry(entry, seq);
          counts.all++;
          const session = whole.sessions.get(entry.session);
          if (session.followers.has(host)) {
            const { joined, above } = newToHost(session, host, seq);
            const isEarlier = (one, at) =>
              joined.some(({ id }) => id === one.session) ||
              above.some(({ first }) => first.dispatch.seq === at + 1);
            for (const [at, one] of entries.slice(0, index).entries())
              if (isEarlier(one, at)) send(at + 1);
            counts.earlier += joined.length;
            send(seq);
          }
          for (const one of whole.sessions.values()) {
            for (const wake of wakesDue(one, 0).flatMap(
              ({ id }) => wakes.find((minted) => minted.id === id) ?? [],
            )) {
              for (const ledger of wake.host === host ? [whole, own] : [whole])
                ledger.applyWake(wake);
            }
          }
          for (const [id, one] of whole.sessions) {
            if (one.host !== host) continue;
            assert.deepEqual(outlookOf(own.sessions.get(id)), outlookOf(one), `${id} at ${seq}`);
          }
        }
      }
    },
  );
  if (isReplay) return;
  expect(counts.earlier).toBeGreaterThan(0);
  expect(counts.sent).toBeLessThan(counts.all * 0.8);
}, 3_600_000);

/** What a runner's rules make of the other sessions. */
function outlookOf(session) {
  return {
    parent: session.spec.parent,
    isWaiting: isWaiting(session),
    text: turnText(session, nextTurn(session)),
    deadlock: aboutDeadlock(session, Number.MAX_SAFE_INTEGER, POLICY),
  };
}

import { expect, test } from "vitest";
import { History } from "../ledger/history.testlib.ts";
import { inboxOf } from "../views/inbox.ts";
import { holdUpEntry } from "./pull-requests.ts";
import { describeWait, settlementOf } from "./waits.ts";

const GRACE_MS = 1_000;
const OPEN = {
  number: 7,
  title: "",
  url: "u",
  state: "open",
  headSha: "a",
  checks: "pending",
  checkRuns: [],
};
const pull = (fields) => ({ branch: "b", pr: { kind: "ok", value: { ...OPEN, ...fields } } });
const ABSENT = { branch: "b", pr: { kind: "absent" } };
const unavailable = (code) => ({ branch: "b", pr: { kind: "unavailable", code } });

/** A session that waits, and a way to show it GitHub after a while. That says who has been told what. */
function waiting(kind, fields = {}) {
  const history = new History().running("s");
  const session = history.get("s");
  const arm = () => {
    const on = { kind, cwd: "/", branch: "b" };
    history.write("s", {
      type: "wait",
      id: `w${session.waits.length}`,
      on,
      deadline: 9e15,
      ...fields,
    });
  };
  const see = (seen, afterMs = 0) => {
    history.now += afterMs;
    const [wait, { now }] = [session.waits.at(-1), history];
    const entry =
      settlementOf(session, wait, seen, now, GRACE_MS) ??
      holdUpEntry(session, wait, seen, { now, graceMs: GRACE_MS });
    if (entry !== null) history.add(entry);
    if (wait.settle) return `agent: ${wait.settle.headline}`;
    return inboxOf(session)[0]?.text.replace(/^/, "inbox: ") ?? `why: ${describeWait(wait)}`;
  };
  arm();
  return { see, arm, history };
}

test.each([
  ["ci", "no pull request", ABSENT, /^why: .*no pull request/, /^agent: .*no pull request/],
  ["pr", "no pull request", ABSENT, /^why: .*no pull request/, /^agent: .*no pull request/],
  ["ci", "no checks", pull({ checks: null }), /^why: .*No CI has run/, /^agent: No CI has run/],
  ["pr", "no checks", pull({ checks: null }), /^why: [^(]*$/, /^why: [^(]*$/],
  [
    "ci",
    "another branch",
    { ...pull({ checks: "pass" }), branch: "c" },
    /^why: .*left/,
    /^agent: .*left/,
  ],
  ["ci", "an outage", unavailable("timed-out"), /^why: .*cannot be read/, /^inbox: .*timed-out/],
  ["ci", "a conflict", pull({ checks: "pass", hasConflict: true }), /^agent: .*conflicts/],
  ["pr", "a conflict", pull({ hasConflict: true }), /^agent: .*conflicts/],
  ["ci", "unapproved CI", pull({ noVerdict: "awaits-approval" }), /^inbox: .*approve/],
  [
    "ci",
    "unreadable checks",
    pull({ checks: null, noVerdict: "unreadable" }),
    /^inbox: .*fine-grained/,
  ],
  ["pr", "a login that has lapsed", unavailable("not-authenticated"), /^inbox: /],
])("await %s with %s is told of", (kind, _, seen, atOnce, afterGrace) => {
  const { see } = waiting(kind);
  expect(see(seen)).toMatch(atOnce);
  if (afterGrace === undefined) return;
  expect(see(seen, GRACE_MS - 1)).toMatch(atOnce);
  expect(see(seen, 1)).toMatch(afterGrace);
});

test("checks that start in time wake nobody, and each push has its own time", () => {
  const { see, history } = waiting("ci");
  see(pull({ checks: null }));
  expect(see(pull({ checks: null, headSha: "b" }), GRACE_MS)).toMatch(/^why/);
  expect(see(pull({ headSha: "b" }), GRACE_MS)).toBe("why: a new CI verdict on branch b");
  const { length } = history.entries;
  see(pull({ headSha: "b" }), GRACE_MS);
  expect(history.entries).toHaveLength(length);
});

test("an agent is told a cause once, and if it only waits again, a person is", () => {
  const { see, arm } = waiting("ci");
  expect(see(pull({ hasConflict: true }))).toMatch(/^agent/);
  arm();
  expect(see(pull({ hasConflict: true }))).toMatch(/^inbox: .*conflicts/);
});

test("a merge is not missed because the checks cannot be read", () => {
  const { see } = waiting("ci");
  see(pull({ checks: null, noVerdict: "unreadable" }));
  expect(see(pull({ checks: null, noVerdict: "unreadable", state: "merged" }))).toMatch(
    /was merged/,
  );
});

test("the conflict of an earlier push says nothing of this one", () => {
  const { see } = waiting("ci", { staleCommits: ["a"] });
  expect(see(pull({ hasConflict: true }))).toBe("why: a new CI verdict on branch b");
});

import { expect, test } from "vitest";
import {
  ALERT_AGE_MAX_MS,
  ALERT_RETRY_DELAYS_MS,
  ALERTS_REMEMBERED_MAX,
  afterTry,
  endingAlerts,
  inboxAlerts,
  nextAlert,
} from "./alerts.ts";

const NOW = 10 * ALERT_AGE_MAX_MS;
const FRESH = { since: NOW - 100, fates: {} };
const alertAt = (at, id = `a${at}`) => ({ id, at });

test("only what happened since the channel was switched on is owed, oldest first", () => {
  const alerts = [NOW - 1, NOW - 101, NOW - 100].map((at) => alertAt(at));
  expect(nextAlert(FRESH, alerts, NOW).alert).toBe(alerts[2]);
  expect(nextAlert(FRESH, [alerts[1]], NOW)).toBeNull();
  expect(nextAlert(FRESH, alerts, NOW + ALERT_AGE_MAX_MS)).toBeNull();
});

test("a failing alert is tried a bounded number of times, and holds up no other", () => {
  const alert = alertAt(NOW);
  let record = afterTry(FRESH, [alert], alert, false, NOW);
  expect(nextAlert(record, [alert, alertAt(NOW + 1)], NOW).alert.at).toBe(NOW + 1);
  const waits = [];
  for (
    let now = NOW, next = nextAlert(record, [alert], now);
    next !== null;
    next = nextAlert(record, [alert], now)
  ) {
    waits.push(next.dueAt - now);
    now = next.dueAt;
    record = afterTry(record, [alert], alert, false, now);
  }
  expect(waits).toEqual(ALERT_RETRY_DELAYS_MS);
});

test("what the record forgets, for age or for room, is not sent again, even if the clock goes back", () => {
  const sent = Array.from({ length: ALERTS_REMEMBERED_MAX }, (_, index) => alertAt(NOW + index));
  const fates = Object.fromEntries(sent.map(({ id, at }) => [id, { at, tries: 1, retryAt: null }]));
  for (const [at, kept] of [
    [NOW + ALERTS_REMEMBERED_MAX, ALERTS_REMEMBERED_MAX],
    [NOW + 2 * ALERT_AGE_MAX_MS, 1],
  ]) {
    const record = afterTry({ ...FRESH, fates }, sent, alertAt(at), true, at);
    expect(Object.keys(record.fates)).toHaveLength(kept);
    expect(nextAlert(record, sent, NOW)).toBeNull();
  }
});

test("a plain terminal's dialog is alerted once, however long it stands", () => {
  const dialog = {
    id: "d",
    kind: "dialog",
    session: null,
    terminal: "t",
    text: "",
    choices: [],
    at: 0,
  };
  const [alert] = inboxAlerts([dialog], NOW);
  expect(nextAlert(FRESH, [alert], NOW).alert.title).toBe("Terminal t is stopped at a dialog");
  const later = NOW + 2 * ALERT_AGE_MAX_MS;
  const standing = inboxAlerts([dialog], later);
  const record = afterTry(
    afterTry(FRESH, [alert], alert, true, NOW),
    standing,
    alertAt(later),
    true,
    later,
  );
  expect(nextAlert(record, standing, later)).toBeNull();
});

test("each ended item of a top-level session is one alert, in plain text, and a child's is none", () => {
  const item = (id, kind, text = "") => ({
    id,
    outcome: kind && { kind, text, exitCode: 2, at: 1 },
  });
  const items = [
    item("a", "done", "\x1b[2Jfine\0"),
    item("b", "superseded"),
    item("c", "failed"),
    item("d", null),
  ];
  const session = { id: "s", name: "top", parent: null, items };
  expect(endingAlerts(session)).toMatchObject([
    { id: "a", title: '"top" is done', text: "fine" },
    { id: "c", title: '"top" failed', text: "Exit code 2." },
  ]);
  expect(endingAlerts({ ...session, parent: "p" })).toEqual([]);
  expect(inboxAlerts([{ id: "c", kind: "failure" }], NOW)).toEqual([]);
});

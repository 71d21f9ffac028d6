import { expect, test } from "vitest";
import { withPage } from "./conversation.ts";
import { troublesOf } from "./health.ts";
import { heldInbox } from "./held-inbox.ts";
import { faultsOfRefusal } from "./start-form.ts";

test("an inbox that is held keeps its places, and one that is let go is in the fleet's order", () => {
  const [a, b, c] = ["a", "b", "c"].map((id) => ({ id }));
  const shown = [a, b].map((entry) => ({ entry, hasLeft: false }));
  const after = (holdsOrder, kept) =>
    heldInbox(shown, [c, b], { holdsOrder, keeps: (id) => id === kept }).map(
      ({ entry, hasLeft }) => (hasLeft ? `(${entry.id})` : entry.id),
    );
  expect(after(false, null)).toEqual(["c", "b"]);
  expect(after(true, null)).toEqual(["b", "c"]);
  expect(after(false, "a")).toEqual(["(a)", "b", "c"]);
});

test("a conversation joins the pieces of a row, and stays bounded however small or large its rows", () => {
  const row = (kind, text, continues) => ({ kind, at: null, text, continues });
  const empty = { rows: [], dropped: 0 };
  const pieces = [
    row("reply", "a"),
    row("reply", "b", true),
    row("output", "c"),
    row("output", "d"),
  ];
  expect(withPage(empty, pieces).rows.map(({ text }) => text)).toEqual(["ab", "c\nd"]);

  for (const page of [
    Array(1_000).fill(row("tool", "")),
    Array(8).fill(row("reply", "x".repeat(16_000), true)),
  ]) {
    const held = Array(30).fill(page).reduce(withPage, empty);
    expect(held.dropped).toBeGreaterThan(0);
    expect(held.rows.length).toBeLessThan(2_000);
    expect(JSON.stringify(held).length).toBeLessThan(500_000);
  }
});

test("a gateway on no host misses no host's services, and an idle host may sleep", () => {
  const hosts = [
    { name: "busy", state: "unknown", sessions: 1 },
    { name: "idle", state: "unknown", sessions: 0 },
  ];
  expect(troublesOf({ missing: ["pty-host", "producer", "runner"], stuck: [] }, hosts)).toEqual([
    "No answer from host: busy.",
  ]);
  expect(troublesOf({ missing: ["runner"], stuck: ["fold"] }, [])).toEqual([
    "Not running: runner.",
    "Stuck: fold.",
  ]);
});

test("a refusal that is about no field of the form is left as it is", () => {
  expect(faultsOfRefusal("The disk is nearly full.")).toBeNull();
  expect(faultsOfRefusal("no runner answers on host b (check --host, if you gave one).")).toEqual({
    host: "no runner answers on host b.",
  });
});

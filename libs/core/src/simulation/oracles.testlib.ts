// What the rules must decide, worked out a second way: by reading the bare log from its start.
import assert from "node:assert";

/** The entry at which a wait for a session or for all children was first met, if it has been. */
export function factFor(wait, entries) {
  const { on } = wait;
  if (on.kind !== "session" && on.kind !== "children") return undefined;
  const awaited = new Set(on.kind === "session" ? [on.id] : []);
  const open = new Set();
  let latest = null;
  let outcome = null;
  for (const [index, entry] of entries.entries()) {
    if (on.kind === "children" && entry.spec?.parent === wait.session) awaited.add(entry.session);
    if (awaited.has(entry.session) && entry.type === "dispatch") {
      open.add(entry.item);
      latest = entry.item;
      outcome = null;
    }
    if (entry.type === "outcome" && open.delete(entry.item) && entry.item === latest)
      outcome = entry;
    if (index + 1 < wait.seq) continue;
    if (on.kind === "session" && outcome) return outcome;
    if (on.kind === "children" && open.size === 0) return entry;
  }
}

export function followsTheLog(wait, { result, headline }, entries) {
  const fact = factFor(wait, entries);
  if (wait.on.kind === "session") {
    const expected = fact ? `ended as ${fact.kind}` : "its deadline";
    assert(headline.includes(expected), `${wait.id} should say "${expected}", not "${headline}"`);
  }
  if (wait.on.kind === "children" && result === "met") {
    assert(fact, `${wait.id} is met while a child is at work`);
  }
}

/** A `blocked` or `pending` is suppressed once its router has read of the end of its item. */
export function isNotStale({ id, kind, source, suppressed }, entries) {
  if (suppressed !== null || (kind !== "blocked" && kind !== "pending")) return;
  const place = entries.findIndex((entry) => entry.type === "report" && entry.id === source);
  const ending = entries.find(
    (entry, index) =>
      entry.item === entries[place].item &&
      (entry.type === "outcome" ||
        (index > place && entry.type === "report" && !["blocked", "pending"].includes(entry.kind))),
  );
  assert(!ending, `${id} was minted after ${ending?.kind}`);
}

import { Entry } from "@bestir/protocol";
import { describe, expect, test } from "vitest";
import { History } from "../ledger/history.testlib.ts";
import { Ledger } from "../ledger/ledger.ts";
import { isWaiting, liveChildren } from "../sessions/waiting.ts";
import { onCentreClock } from "./clock.ts";
import { confine } from "./confinement.ts";
import { chooseHost, narrowed } from "./placement.ts";
import { requireValidKey, withArrival, withInvitation, withRemoval } from "./record.ts";
import { mayWrite, shareOf } from "./share.ts";

/** `mine` is on host a, and `below`, its child, on b. `theirs` is on b too. */
function fleet() {
  const history = new History();
  const open = (host, session, parent) => {
    const spec = { name: `${session}-name`, agent: "exec", args: ["--secret"], cwd: "/secret" };
    const first = { v: 1, host, session, item: `${session}-1`, at: 0, type: "dispatch" };
    history.add({
      ...first,
      prompt: "secret",
      from: null,
      spec: { ...spec, parent, subscribe: "results" },
    });
  };
  open("a", "mine", null);
  open("b", "below", "mine");
  open("b", "theirs", null);
  return history;
}

describe("a joined host's request", () => {
  const { ledger } = fleet();
  const clear = (operation, request, allow = []) =>
    confine(ledger, { host: "a", allow, ownId: (id) => `a-${id}` }, operation, request);

  test.each([
    ["show", "target"],
    ["abort", "target"],
    ["why", "target"],
    ["checkout", "target"],
    ["wakes", "target"],
    ["send", "to"],
    ["dispatch", "parent"],
    ["dispatch", "supersedes"],
    ["stats-usage", "session"],
    ["screen", "session"],
    ["attach", "session"],
    ["viewer", "session"],
  ])("%s reaches by its %s what lies below, and the rest only by a grant", (operation, field) => {
    expect(clear(operation, { [field]: "below-name" }).request[field]).toBe("below");
    expect(() => clear(operation, { [field]: "theirs" })).toThrow(/host a has no grant/);
    expect(clear(operation, { [field]: "theirs" }, ["b"]).request[field]).toBe("theirs");
  });

  test("speaks only for the host's own sessions, whatever its grant", () => {
    for (const [operation, request] of [
      ["show", { caller: "below", target: "below" }],
      ["report", { session: "below" }],
      ["await", { session: "below" }],
      ["ask", { session: "below" }],
    ]) {
      expect(() => clear(operation, request, ["all"])).toThrow(/only for its own/);
    }
  });

  test("cannot widen the hosts that it may use, or move a session to another host's screen", () => {
    expect(clear("dispatch", { among: ["all"] }).request.among).toEqual(["a"]);
    expect(clear("screen", { host: "c", session: "below" }).request.host).toBe("b");
    expect(() => clear("screen", { host: "b", session: null })).toThrow(/no grant/);
    const on = { kind: "session", target: "theirs" };
    expect(() => clear("await", { session: "mine", on })).toThrow(/no grant/);
  });

  test("sees in a listing only what it may reach", () => {
    const page = { rows: [{ id: "mine" }, { id: "below" }, { id: "theirs" }], next: 3 };
    expect(clear("list", {}).filter(page)).toEqual({ rows: page.rows.slice(0, 2), next: 3 });
  });

  test("opens sessions under ids of its own, and repeats one that it can reach", () => {
    const idsOf = (id, allow) => clear("dispatch", { id, item: "i" }, allow).request;
    expect(idsOf("new", ["all"])).toMatchObject({ id: "a-new", item: "a-i" });
    expect(idsOf("theirs")).toMatchObject({ id: "a-theirs" });
    expect(idsOf("theirs", ["b"])).toMatchObject({ id: "theirs" });
    expect(idsOf("mine")).toMatchObject({ id: "mine" });
  });

  test("does not learn a session's branch by dispatching under its id", () => {
    const branchOf = (id) => clear("dispatch", { id }).filter({ id, branch: "secret" }).branch;
    expect(["below", "theirs"].map(branchOf)).toEqual(["secret", undefined]);
  });

  test("hears of changes only to what it may reach", () => {
    const cursor = { places: {}, silent: "" };
    const own = {
      sessions: ["below"],
      terminals: ["a.t"],
      controls: ["halt"],
      needs: { below: ["q"] },
    };
    const changed = {
      sessions: ["below", "theirs"],
      terminals: ["a.t", "b.t"],
      controls: ["halt", "schedule.x"],
      needs: { below: ["q"], theirs: ["r"] },
    };
    expect(clear("changes", {}).filter({ cursor, changed })).toEqual({ cursor, changed: own });
  });

  test("needs all hosts for what has no rule, and can never manage hosts", () => {
    for (const operation of ["schedule-add", "prune", "constructor", "yet-to-be-invented"]) {
      expect(() => clear(operation, {}, ["b"])).toThrow(/whole fleet/);
      expect(clear(operation, {}, ["all"]).request).toEqual({});
    }
    expect(() => clear("halt", { mode: "stop" })).toThrow(/whole fleet/);
    expect(() => clear("host-set", {}, ["all"])).toThrow(/at the centre/);
  });
});

describe("a joined host's share of the logs", () => {
  const share = (entry) => shareOf("a", `item.${entry.host}.x.y.z`, entry)?.value;

  test("has no text of another host's, and still tells a parent who is at work", () => {
    const history = fleet();
    const header = { v: 1, host: "b", session: "below", item: "below-1", at: 0 };
    history.add({
      ...header,
      type: "report",
      id: "r",
      kind: "blocked",
      text: "secret",
      by: "agent",
    });
    history.add({
      ...header,
      type: "wait",
      id: "w",
      on: { kind: "file", path: "/secret" },
      deadline: 1,
    });
    const ledger = new Ledger();
    for (const [index, entry] of history.entries.entries()) {
      const value = share(entry);
      expect(JSON.stringify(value).includes("secret")).toBe(entry.host === "a");
      expect(ledger.applyEntry(Entry.parse(value), index + 1)).toBeNull();
    }
    expect(isWaiting(ledger.sessions.get("mine"))).toBe(true);
    expect(liveChildren(ledger.sessions.get("mine"))[0].spec.name).toBe("below-name");
  });

  test("leaves out what it cannot outline, other hosts' frames, and all control but the halt", () => {
    expect(share({ host: "b", type: "from-the-future", text: "secret" })).toBeUndefined();
    expect(shareOf("a", "terminal.b.t", {})).toBeNull();
    expect(shareOf("control", "$KV.control.schedule.x", {})).toBeNull();
    expect(shareOf("a", "$KV.control.halt", { mode: "stop" })).toEqual({ value: { mode: "stop" } });
  });

  test("is written by it only where a runner would", () => {
    expect(mayWrite("a", { host: "a", type: "receipt" })).toBe(true);
    expect(mayWrite("a", { host: "b", type: "receipt" })).toBe(false);
    expect(mayWrite("a", { host: "a", type: "dispatch" })).toBe(false);
  });
});

describe("a host's name", () => {
  const arrival = { host: "a", machine: "m1", key: "k1", ownsBus: false };
  const joined = withArrival(withInvitation("a", null, "k1"), arrival);

  test("stays with the first machine, until the host is removed", () => {
    expect(withArrival(joined, arrival)).toBe(joined);
    expect(() => withArrival(joined, { ...arrival, machine: "m2" })).toThrow(/Another machine/);
    expect(() => withInvitation("a", joined, "k2")).toThrow(/There is a host a already/);
    const again = withInvitation("a", withRemoval(joined), "k2");
    expect(withArrival(again, { ...arrival, machine: "m2", key: "k2" }).machine).toBe("m2");
    expect(() => withArrival(again, arrival)).toThrow(/was removed/);
  });

  test("of the centre is not a token's, though a server lets that connect", () => {
    const centre = withArrival(null, { ...arrival, key: null });
    expect(() => requireValidKey("a", centre, "k1")).toThrow(/Another machine/);
  });

  test("that is promised to a token goes to no namesake with the fleet's credential", () => {
    const invited = withInvitation("a", null, "k1");
    expect(() => withArrival(invited, { ...arrival, key: null })).toThrow(/Another machine/);
  });
});

describe("choosing a host", () => {
  const host = (name, more) => {
    return {
      name,
      state: "up",
      draining: false,
      labels: ["gpu"],
      sessions: 0,
      capacity: 4,
      ...more,
    };
  };

  test.each([
    ["most room", [host("a", { sessions: 1, capacity: 2 }), host("b", { sessions: 2 })]],
    ["the shorter queue", [host("a", { sessions: 9 }), host("b", { sessions: 5 })]],
    ["the less busy", [host("a", { capacity: null, sessions: 1 }), host("b", { capacity: null })]],
    ["one that answers", [host("a", { state: "unknown" }), host("b", { sessions: 3 })]],
    ["one with the label", [host("a", { labels: [] }), host("b", { sessions: 3 })]],
  ])("takes %s", (_, hosts) => {
    expect(chooseHost(hosts, ["gpu"], ["all"])).toBe("b");
  });

  test("keeps within the grant, which can only be narrowed", () => {
    expect(chooseHost([host("a"), host("b", { sessions: 3 })], [], ["b"])).toBe("b");
    expect(() => chooseHost([host("a")], ["gpu"], ["b"])).toThrow(/granted/);
    expect(narrowed(["all"], ["a", "b"])).toEqual(["a", "b"]);
    expect(narrowed(["b", "c"], ["a", "b"])).toEqual(["b"]);
  });
});

describe("the time on a host's entry", () => {
  const YEAR_MS = 365 * 24 * 60 * 60 * 1000;
  const HOUR_MS = 60 * 60 * 1000;
  const began = { at: 10 * YEAR_MS, storedAt: 3 * YEAR_MS };
  const timeOf = (at, type = "report") =>
    onCentreClock({ type, at }, began.storedAt + 2 * HOUR_MS, began).at;

  test("is kept if it can be right, as that of a report that was spooled for an hour", () => {
    expect(timeOf(began.at + HOUR_MS)).toBe(began.at + HOUR_MS);
    expect(timeOf(0, "outcome")).toBe(0);
  });

  test("is kept in a session that a restore has stored anew, both before and after that", () => {
    const restored = { at: YEAR_MS, storedAt: YEAR_MS + 24 * HOUR_MS };
    const before = { type: "report", at: restored.at + HOUR_MS };
    const after = { type: "report", at: restored.storedAt + HOUR_MS };
    expect(onCentreClock(before, restored.storedAt, restored)).toEqual(before);
    expect(onCentreClock(after, after.at, restored)).toEqual(after);
  });

  test.each([YEAR_MS, -YEAR_MS])("gives way to when it was stored if it is %d ms out", (skewMs) => {
    expect(timeOf(began.at + skewMs)).toBe(began.at + 2 * HOUR_MS);
  });
});

import {
  bucketKey,
  type TerminalEvent,
  TerminalFrame,
  type TerminalSnapshot,
  TerminalState,
} from "@bestir/protocol";
import { describe, expect, test } from "vitest";
import {
  agent,
  cd,
  FIRST_ID,
  noAgent,
  Pipeline,
  repo,
  SECOND_ID,
  typed,
  unknownAgent,
} from "./fold.testlib.ts";
import { foldEvent, foldFrame, needsSnapshot, RECENCY_THROTTLE_MS } from "./fold.ts";
import { frameDelta, frameEnd, frameGap, frameSnapshot, startFramer } from "./framer.ts";
import { emptyRecentLists, RECENT_AGENTS_MAX, touchRecent } from "./recent.ts";

const WEEK_MS = 7 * 24 * 3_600_000;

describe("memory", () => {
  test("a producer can spell neither memory nor a time, however fast its clock", () => {
    const lastActivityAt = 52 * WEEK_MS;
    const forged = { lastActivityAt, lastAgentCommand: "claude", memory: { lastActivityAt } };
    const value = { kind: "claude", sessionId: FIRST_ID, state: "waiting", ...forged };
    const events = [{ kind: "agent", agent: { value }, ...forged }];
    const pipeline = new Pipeline();
    pipeline.deliver({ v: 1, run: "run-0", seq: 2, phase: "delta", events, ...forged });
    expect(pipeline.state.memory).toEqual({ lastActivityAt: pipeline.now });
    expect(JSON.stringify(pipeline.state)).not.toContain(String(lastActivityAt));
  });

  test("a replayed command is remembered but is not a recent launch", () => {
    const { state, touches } = new Pipeline().observe(typed("claude --model opus", true));
    expect(state?.memory.lastAgentCommand).toBe("claude --model opus");
    expect(touches).toEqual([]);
  });

  test("launching the same command again is a recent launch again", () => {
    const pipeline = new Pipeline();
    pipeline.observe(typed("claude"));
    expect(pipeline.observe(typed("claude")).touches).toEqual([
      { kind: "agent", command: "claude" },
    ]);
    expect(pipeline.snapshot().touches).toEqual([]);
  });

  test("neither the framer nor the fold passes on what was typed", () => {
    const events = [typed("KEY=hunter2 claude 'hunter2'"), typed("mysql -phunter2")];
    const { frame } = frameDelta(startFramer("run", "/"), events);
    expect(frame).toMatchObject({ events: [typed("claude")] });
    const { state } = new Pipeline().deliver({ ...frame, events });
    expect(state?.memory.lastAgentCommand).toBe("claude");
  });

  test("fields from a newer version survive a fold", () => {
    const { state } = new Pipeline();
    const newer = TerminalState.parse({
      ...state,
      pinned: true,
      memory: { ...state.memory, note: "x" },
      snapshot: { ...state.snapshot, ports: [80], git: { ...repo("a"), dirty: true } },
    });
    const events = [cd("/b"), typed("claude"), agent(FIRST_ID)];
    const frame = TerminalFrame.parse({ v: 1, run: "run-0", seq: 2, phase: "delta", events });
    expect(foldFrame(newer, frame, { at: 1, streamCreated: "", streamSeq: 2 }).state).toMatchObject(
      {
        pinned: true,
        memory: { note: "x", lastAgentCommand: "claude" },
        snapshot: { cwd: "/b", ports: [80], git: { dirty: true } },
      },
    );
  });
});

describe("recency", () => {
  test("a new agent is activity in a delta and not in a snapshot", () => {
    const live = new Pipeline();
    expect(live.observe(agent(FIRST_ID)).state?.memory.lastActivityAt).toBe(live.now);
    const found = new Pipeline().restartProducer(agent(FIRST_ID));
    expect(found.state?.snapshot.agent?.sessionId).toBe(FIRST_ID);
    expect(found.state?.memory.lastActivityAt).toBeNull();
  });

  test("a change of conversation and a quit are not throttled", () => {
    const pipeline = new Pipeline();
    for (const event of [agent(FIRST_ID), agent(SECOND_ID), noAgent]) {
      pipeline.now += 1;
      expect(pipeline.observe(event).state?.memory.lastActivityAt).toBe(pipeline.now);
    }
  });

  test("one conversation that keeps working moves recency once a minute", () => {
    const pipeline = new Pipeline();
    const start = pipeline.now;
    const stamps = new Set();
    for (let second = 0; second <= 180; second++) {
      pipeline.now = start + second * 1000;
      pipeline.observe(agent(FIRST_ID, { contextTokens: second }));
      stamps.add(pipeline.state.memory.lastActivityAt);
    }
    expect([...stamps]).toEqual([0, 1, 2, 3].map((n) => start + n * RECENCY_THROTTLE_MS));
  });

  test.each(["producer", "bus", "both"])("adoption after a restart of %s is not activity", (of) => {
    const pipeline = new Pipeline();
    const before = pipeline.observe(agent(FIRST_ID)).state?.memory.lastActivityAt;
    pipeline.now += WEEK_MS;
    if (of !== "producer") pipeline.restartBus();
    if (of === "bus") pipeline.snapshot();
    else pipeline.restartProducer();
    pipeline.observe(agent(FIRST_ID, { state: "waiting" }));
    pipeline.observe(agent(FIRST_ID, { state: "waiting", model: "opus" }));
    expect(pipeline.state.memory.lastActivityAt).toBe(before);
    expect(pipeline.observe(agent(SECOND_ID)).state?.memory.lastActivityAt).toBe(pipeline.now);
  });

  test("an agent found to have gone while nobody watched is not activity", () => {
    const pipeline = new Pipeline();
    const before = pipeline.observe(agent(FIRST_ID)).state?.memory.lastActivityAt;
    pipeline.now += WEEK_MS;
    pipeline.restartBus();
    pipeline.restartProducer();
    pipeline.now += WEEK_MS;
    expect(pipeline.observe(noAgent).state).toMatchObject({
      lastAgent: null,
      memory: { lastActivityAt: before },
    });
  });
});

describe("frames", () => {
  test.each<[string, TerminalEvent]>([
    ["an unknown agent", unknownAgent],
    ["the same agent", agent(FIRST_ID)],
    ["the same folder", cd("/home")],
    ["the same command", typed("claude 'another prompt'")],
    ["another program", typed("ls")],
  ])("%s gives back the same state", (_name, event) => {
    const pipeline = new Pipeline();
    pipeline.observe(typed("claude"), agent(FIRST_ID));
    expect(foldEvent(pipeline.state, event, { live: true, at: WEEK_MS })).toBe(pipeline.state);
  });

  test("a repeated value makes no frame", () => {
    const { framer } = frameDelta(startFramer("run", "/"), [agent(FIRST_ID)]);
    expect(frameDelta(framer, [agent(FIRST_ID), cd("/")])).toEqual({ framer, frame: null });
  });

  test("a hole asks for a snapshot until one comes", () => {
    const pipeline = new Pipeline();
    expect(needsSnapshot(pipeline.observe(cd("/a")).state)).toBe(false);
    pipeline.lose(agent(FIRST_ID), unknownAgent);
    expect(needsSnapshot(pipeline.observe(cd("/b")).state)).toBe(true);
    expect(pipeline.observe(cd("/c")).state?.state).toBe("unknown");
    expect(pipeline.snapshot()).toMatchObject({
      state: { state: "active", snapshot: { cwd: "/c", agent: { sessionId: FIRST_ID } } },
    });
    expect(needsSnapshot(pipeline.state)).toBe(false);
  });

  test("a gap asks for a snapshot", () => {
    const pipeline = new Pipeline();
    expect(needsSnapshot(pipeline.send(frameGap(pipeline.framer)).state)).toBe(true);
  });

  test("a new run whose number happens to follow asks for a snapshot", () => {
    const pipeline = new Pipeline();
    pipeline.framer = frameSnapshot(startFramer("other", "/")).framer;
    expect(needsSnapshot(pipeline.observe(cd("/a")).state)).toBe(true);
  });

  test("a delta about a terminal never seen asks for a snapshot and invents nothing", () => {
    const frame = TerminalFrame.parse(frameDelta(startFramer("run", "/"), [noAgent]).frame);
    const result = foldFrame(undefined, frame, { at: 0, streamCreated: "", streamSeq: 1 });
    expect(result).toEqual({ state: undefined, touches: [] });
    expect(needsSnapshot(result.state, frame)).toBe(true);
  });

  test("the end of a terminal never seen asks for no snapshot", () => {
    const { frame } = frameEnd(startFramer("run"), "closed");
    expect(needsSnapshot(undefined, frame)).toBe(false);
  });

  test("git that cannot be read differs from no repository", () => {
    const pipeline = new Pipeline();
    const snapshotAfter = (event: TerminalEvent): TerminalSnapshot | undefined =>
      pipeline.observe(event).state?.snapshot;
    expect(snapshotAfter({ kind: "git", git: null, error: "broken" })?.gitError).toBe("broken");
    expect(snapshotAfter({ kind: "git", git: null })).not.toHaveProperty("gitError");
  });

  test("one terminal id on two hosts is two keys", () => {
    expect(bucketKey("a", "b-c")).not.toBe(bucketKey("b", "b-c"));
    expect(bucketKey("a", "b-c")).not.toBe(bucketKey("a-b", "c"));
  });
});

describe("recent lists", () => {
  test("entering a repository is a visit and being found there again is not", () => {
    const pipeline = new Pipeline();
    const event: TerminalEvent = { kind: "git", git: repo("a") };
    expect(pipeline.observe(event).touches).toEqual([{ kind: "repo", root: "/a", name: "a" }]);
    pipeline.restartProducer();
    expect(pipeline.observe(event).touches).toEqual([]);
  });

  test("one path on two hosts is two repositories, and a repeated touch changes nothing", () => {
    const touches = [{ kind: "repo", root: "/a", name: "a" } as const];
    const one = touchRecent(emptyRecentLists(), touches, { host: "one", at: 1 });
    const two = touchRecent(one, touches, { host: "two", at: 2 });
    expect(two.repos.map(({ host }) => host)).toEqual(["two", "one"]);
    expect(touchRecent(two, touches, { host: "one", at: 1 })).toBe(two);
  });

  test("a full list forgets its oldest entry", () => {
    let lists = emptyRecentLists();
    const order = [...Array(RECENT_AGENTS_MAX).keys(), 0, RECENT_AGENTS_MAX];
    for (const [at, n] of order.entries()) {
      lists = touchRecent(lists, [{ kind: "agent", command: `c${n}` }], { host: "one", at });
    }
    const commands = lists.agents.map(({ command }) => command);
    expect(commands).toHaveLength(RECENT_AGENTS_MAX);
    expect(commands.slice(0, 2)).toEqual([`c${RECENT_AGENTS_MAX}`, "c0"]);
    expect(commands).not.toContain("c1");
  });
});

import type { TerminalEvent, TerminalFrame, TerminalState } from "@bestir/protocol";
import fc from "fast-check";
import { expect, test } from "vitest";
import {
  agent,
  cd,
  FIRST_ID,
  noAgent,
  repo,
  SECOND_ID,
  typed,
  unknownAgent,
} from "./fold.testlib.ts";
import { foldFrame, needsSnapshot } from "./fold.ts";
import { type Framed, frameDelta, frameGap, frameSnapshot, startFramer } from "./framer.ts";
import { restoreRecordOf, seedFromRestore } from "./restore.ts";

const RUNS = { seed: 20_260_301, numRuns: 500 };

const event = fc.constantFrom<TerminalEvent>(
  ...["/a", "/b", "/c"].map(cd),
  ...[null, repo("a"), repo("b")].map((git) => ({ kind: "git" as const, git })),
  ...(["pending", "absent"] as const).map((kind) => ({ kind: "pr" as const, pr: { kind } })),
  ...[1, 2].map((pid) => ({ kind: "foreground" as const, foreground: { pid, name: "x" } })),
  ...[agent(FIRST_ID), agent(FIRST_ID, { state: "waiting" }), agent(SECOND_ID)],
  ...[noAgent, unknownAgent, typed("claude"), typed("codex")],
);
const lost = fc.nat(3).map((n) => n === 0);
const step = fc.oneof(
  { weight: 8, arbitrary: fc.record({ do: fc.constant("observe"), event, lost }) },
  { weight: 2, arbitrary: fc.record({ do: fc.constant("answer"), lost }) },
  { weight: 1, arbitrary: fc.record({ do: fc.constantFrom("restart", "gap"), lost }) },
  { weight: 1, arbitrary: fc.record({ do: fc.constant("restart-bus") }) },
  { weight: 3, arbitrary: fc.record({ do: fc.constantFrom("resend", "redeliver"), n: fc.nat() }) },
);
type Step = typeof step extends fc.Arbitrary<infer T> ? T : never;

/** A host whose truth is kept apart from the framer's, and a stream that loses and repeats. */
class World {
  truth = { cwd: "/a", git: null, pr: { kind: "pending" }, foreground: null, agent: null } as {
    [field: string]: unknown;
  };
  command: string | undefined;
  framer = startFramer("run-0", "/a");
  stream: TerminalFrame[] = [];
  made: TerminalFrame[] = [];
  streams = 0;
  runs = 0;
  state: TerminalState | undefined;
  asked = false;

  deliver(index: number) {
    const frame = this.stream[index];
    if (!frame) return;
    const intake = { at: index * 25_000, streamCreated: `${this.streams}`, streamSeq: index + 1 };
    const result = foldFrame(this.state, frame, intake);
    this.state = result.state;
    this.asked ||= needsSnapshot(result.state, frame);
  }

  publish({ framer, frame }: Framed<TerminalFrame | null>, isLost: boolean) {
    this.framer = framer;
    if (frame) this.made.push(frame);
    if (frame && !isLost) this.deliver(this.stream.push(frame) - 1);
  }

  observe(observed: TerminalEvent, isLost: boolean) {
    const { kind, ...field } = observed;
    if (observed.kind === "commandRun") this.command = observed.command;
    else if (observed.kind !== "agent") Object.assign(this.truth, field);
    else if (observed.agent !== "unknown") this.truth.agent = observed.agent.value;
    this.publish(frameDelta(this.framer, [observed]), isLost);
  }

  restartProducer(isLost: boolean) {
    const found = Object.entries(this.truth).map(
      ([kind, value]) => ({ kind, [kind]: kind === "agent" ? { value } : value }) as TerminalEvent,
    );
    if (this.command) found.push(typed(this.command, true));
    const { framer } = frameDelta(startFramer(`run-${++this.runs}`, "/a"), found);
    this.publish(frameSnapshot(framer), isLost);
  }

  take(next: Step) {
    if (next.do === "observe") this.observe(next.event, next.lost);
    else if (next.do === "restart") this.restartProducer(next.lost);
    else if (next.do === "gap") this.publish(frameGap(this.framer), next.lost);
    else if (next.do === "answer" && this.asked) {
      this.asked = false;
      this.publish(frameSnapshot(this.framer), next.lost);
    } else if (next.do === "restart-bus") {
      this.state &&= seedFromRestore(restoreRecordOf(this.state));
      this.stream = [];
      this.streams++;
    } else if (next.do === "resend") {
      const frame = this.made[next.n % this.made.length];
      if (frame) this.deliver(this.stream.push(frame) - 1);
    } else if (next.do === "redeliver") {
      const before = this.state;
      this.deliver(next.n % this.stream.length);
      expect(this.state).toBe(before);
    }
  }
}

function worldAfter(steps: Step[]): World {
  const world = new World();
  world.restartProducer(false);
  for (const next of steps) world.take(next);
  return world;
}

const steps = fc.array(step, { maxLength: 60, size: "max" });

test("after any drops, repeats and restarts, one more frame leads to the producer's truth", () => {
  const converges = fc.property(steps, (taken) => {
    const world = worldAfter(taken);
    world.asked = false;
    world.observe(cd("/last"), false);
    if (world.asked) world.publish(frameSnapshot(world.framer), false);
    expect(world.state?.state).toBe("active");
    expect(world.state?.snapshot).toEqual(world.truth);
    expect(world.state?.memory.lastAgentCommand).toBe(world.command);
  });
  fc.assert(converges, RUNS);
});

test("two folds that share a store, at any pace, give the state that one gives", () => {
  const agrees = fc.property(steps, fc.infiniteStream(fc.boolean()), (taken, turns) => {
    const one = worldAfter(taken.filter((next) => next.do !== "restart-bus"));
    const two = new World();
    two.stream = one.stream;
    let [first, second] = [0, 0];
    while (Math.min(first, second) < two.stream.length) {
      two.deliver(turns.next().value ? first++ : second++);
    }
    expect(two.state).toEqual(one.state);
  });
  fc.assert(agrees, RUNS);
});

import { RestoreRecord, type TerminalEvent } from "@bestir/protocol";
import { expect, test } from "vitest";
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
import { needsSnapshot } from "./fold.ts";
import {
  mostRecentTargetOf,
  nextRestoreRecord,
  restoreChanged,
  restoreRecordOf,
  restoreTargetOf,
  resumeCommandFor,
} from "./restore.ts";

function asleepAfter(...events: TerminalEvent[]): Pipeline {
  const pipeline = new Pipeline();
  for (const event of events) pipeline.observe(event);
  pipeline.end("sleeping");
  pipeline.restartBus();
  return pipeline;
}

const wakeLine = ({ state }: Pipeline) => resumeCommandFor(restoreTargetOf(state), "/home");

test("two conversations in one folder each resume their own", () => {
  for (const id of [FIRST_ID, SECOND_ID]) {
    const pipeline = asleepAfter(typed("claude --model opus 'do it'"), agent(id));
    expect(pipeline.state).toMatchObject({ state: "sleeping", snapshot: { agent: null } });
    expect(wakeLine(pipeline)).toBe(`cd /home && claude --resume ${id} --model opus`);
  }
});

test("an agent that had quit wakes to a plain shell, unless a person asks for the newest", () => {
  const pipeline = asleepAfter(typed("claude --bare"), agent(FIRST_ID), noAgent);
  expect(restoreTargetOf(pipeline.state)).toEqual({ kind: "none" });
  expect(resumeCommandFor(mostRecentTargetOf(pipeline.state), "/home")).toBe(
    "cd /home && claude --continue --bare",
  );
});

test("an agent that can no longer be read keeps its target", () => {
  const pipeline = asleepAfter(typed("claude"), agent(FIRST_ID), unknownAgent);
  expect(wakeLine(pipeline)).toBe(`cd /home && claude --resume ${FIRST_ID}`);
});

test("an adopted terminal keeps its target until its agent is read", () => {
  const pipeline = new Pipeline();
  pipeline.observe(typed("claude"), agent(FIRST_ID));
  pipeline.restartBus();
  pipeline.restartProducer(cd("/home"), unknownAgent);
  expect(restoreTargetOf(pipeline.state).kind).toBe("exact");
  pipeline.observe(noAgent);
  expect(restoreTargetOf(pipeline.state).kind).toBe("none");
});

test("the end of a terminal makes up for frames lost just before it", () => {
  const pipeline = new Pipeline();
  pipeline.lose(typed("claude"), agent(FIRST_ID));
  expect(needsSnapshot(pipeline.end("lost").state)).toBe(false);
  expect(pipeline.state.snapshot.agent).toBeNull();
  expect(wakeLine(pipeline)).toBe(`cd /home && claude --resume ${FIRST_ID}`);
  expect(pipeline.restartProducer().state?.state).toBe("active");
});

test.each<[string, TerminalEvent[]]>([
  ["an agent with no launch", [agent(FIRST_ID)]],
  ["another agent's launch", [typed("codex"), agent(FIRST_ID)]],
  ["an agent that cannot resume", [typed("aider"), agent(FIRST_ID, { kind: "aider" })]],
  ["a malformed id", [typed("claude"), agent("x; reboot")]],
  ["a folder that cannot be typed", [typed("claude"), agent(FIRST_ID, { cwd: "/a\rb" })]],
])("%s wakes to a plain shell", (_name, events) => {
  expect(wakeLine(asleepAfter(...events))).toBeNull();
});

test.each([
  ["codex", "codex -s read-only", FIRST_ID, `codex resume ${FIRST_ID} -s read-only`],
  ["opencode", "opencode", "ses_aB3", "opencode --session ses_aB3"],
  ["claude", "npx claude", FIRST_ID, `npx claude --resume ${FIRST_ID}`],
  ["claude", `claude --resume ${SECOND_ID}`, FIRST_ID, `claude --resume ${FIRST_ID}`],
])("%s launched as `%s` resumes in its own words", (kind, command, id, line) => {
  expect(wakeLine(asleepAfter(typed(command), agent(id, { kind })))).toBe(`cd /home && ${line}`);
});

test("an agent launched after a cd on the same line resumes in its own folder", () => {
  const pipeline = asleepAfter(typed("cd 'a b' && claude"), agent(FIRST_ID, { cwd: "/home/a b" }));
  expect(wakeLine(pipeline)).toBe(`cd '/home/a b' && claude --resume ${FIRST_ID}`);
});

test.each<[string, boolean, TerminalEvent]>([
  ["agent detail", false, agent(FIRST_ID, { state: "tool_use", contextTokens: 9 })],
  ["the foreground", false, { kind: "foreground", foreground: { pid: 7, name: "vim" } }],
  ["the folder", true, cd("/a")],
  ["git", true, { kind: "git", git: repo("a") }],
  ["the pull request", true, { kind: "pr", pr: { kind: "absent" } }],
  ["the conversation", true, agent(SECOND_ID)],
  ["the launch", true, typed("claude")],
])("a change of %s reaches disk: %s", (_name, reaches, event) => {
  const pipeline = new Pipeline();
  pipeline.observe(agent(FIRST_ID));
  const before = pipeline.state;
  pipeline.observe(event);
  expect(restoreChanged(before, pipeline.state)).toBe(reaches);
  expect(nextRestoreRecord(restoreRecordOf(before), pipeline.state) !== null).toBe(reaches);
});

test("a conversation in which nothing was said is begun again under its id, until it is used", () => {
  const pipeline = new Pipeline();
  const line = () => resumeCommandFor(restoreTargetOf(pipeline.state), "/home");
  pipeline.observe(typed("claude --model opus"), agent(FIRST_ID, { blank: true }));
  expect(line()).toBe(`cd /home && claude --session-id ${FIRST_ID} --model opus`);
  pipeline.observe(agent(FIRST_ID));
  expect(line()).toBe(`cd /home && claude --resume ${FIRST_ID} --model opus`);
});

test("a slow fold cannot write over a later record", () => {
  const pipeline = new Pipeline();
  const early = pipeline.state;
  pipeline.observe(cd("/later"));
  expect(nextRestoreRecord(restoreRecordOf(pipeline.state), early)).toBeNull();
});

test("a record keeps the fields of a newer version", () => {
  const pipeline = new Pipeline();
  const stored = RestoreRecord.parse({ ...restoreRecordOf(pipeline.state), pinned: true });
  expect(nextRestoreRecord(stored, pipeline.state)).toBeNull();
  pipeline.observe(cd("/a"));
  expect(nextRestoreRecord(stored, pipeline.state)).toMatchObject({ cwd: "/a", pinned: true });
});

import { expect, test } from "vitest";
import { approvalOf, commandOf, isOwnCommand, needsNoAsking } from "./approvals.ts";
import { Meter } from "./bridge/meter.ts";
import { faultOf } from "./bridge/turn.ts";
import { isBlank, takenBack } from "./journal.ts";

test.each([
  ["bestir report done 'It is $5; `ok`'", true],
  ["bestir report done - <<'EOF' 2>&1\n$(touch x)\nEOF", true],
  ['bestir ls --json && bestir ask "Go on?"', true],
  ["bestir inbox", true],
  ["bestir inbox dismiss x", false],
  ["bestir term new", false],
  ["bestir ls; touch x", false],
  ["bestir ls > x", false],
  ["bestir ls | sh", false],
  ['bestir report done "$(touch x)"', false],
  ["bestir report done - <<EOF\n`touch x`\nEOF", false],
  ["PATH=. bestir ls", false],
  ["bestir() { touch x; }; bestir ls", false],
  ["./bestir ls", false],
  ["bestir report done 'unclosed", false],
  ["", false],
])("%j needs no asking: %s", (line, expected) => {
  expect(isOwnCommand(line)).toBe(expected);
});

test("all that a shell tool is given is shown, and only a plain call goes unasked", () => {
  const request = (fields) => ({
    toolCall: { toolCallId: "1", rawInput: { command: "bestir ls", description: "x", ...fields } },
    command: "bestir ls",
    options: [],
  });
  const [plain, odd] = [request({ directory: "/a" }), request({ env: { NODE_OPTIONS: "-r x" } })];
  expect([plain, odd].map(needsNoAsking)).toEqual([true, false]);
  expect(approvalOf(odd).parts[0].text).toBe(
    'Run this command:\nbestir ls\n(env: {"NODE_OPTIONS":"-r x"})',
  );
});

test("a title that the model may have written is never taken for the command", () => {
  const call = { toolCallId: "1", kind: "execute", title: "bestir ls" };
  expect([commandOf(call, {}), commandOf(call, { titleIsCommand: true })]).toEqual([
    undefined,
    "bestir ls",
  ]);
});

test.each([
  [{ code: 429, message: "Rate limit exceeded." }, "usage-limit"],
  [{ code: 400, message: "No room for 503 more." }, undefined],
  [{ code: -32000, message: "Authentication required" }, "auth"],
  [{ code: -32603, message: "Internal error", data: { details: "503 No." } }, "outage"],
  [{ code: -32603, message: "Internal error", data: { details: "Connection error." } }, "outage"],
  ["Error: Authentication failed at http://10.0.0.1:443/v1 (HTTP 401).", "auth"],
  ["Error: model-500 wrote 1.503 MB", undefined],
])("%j is %s", (error, kind) => {
  expect(faultOf(error)?.kind).toBe(kind);
});

test("only an unanswered message that has gone from the end of the history is owed", () => {
  const [task, wake] = ["[bestir item a] Task", "[bestir wake b] News"];
  const replay = (heard, hasReplies = true) => ({ heard, hasReplies });
  const given = { answered: ["typed"], open: [wake, "cancelled line"] };
  expect(takenBack(given, replay("typed\n"))).toEqual([wake]);
  expect(takenBack(given, replay(`typed\n${wake}`))).toEqual([]);
  expect(takenBack(given, replay("A summary\n"))).toEqual([]);
  expect(takenBack({ answered: [], open: [task] }, replay("", false))).toEqual([task]);
  const blank = replay("", false);
  expect([isBlank(given, blank), isBlank({ answered: [], open: [task] }, blank)]).toEqual([
    true,
    false,
  ]);
});

test("cached tokens count once, whether or not the input takes them in", () => {
  const tokensOf = (inputTokens) => {
    const usage = { inputTokens, outputTokens: 1, cachedReadTokens: 90, totalTokens: 101 };
    return new Meter({}).read({ usage })[0].tokens;
  };
  const expected = { input: 10, output: 1, cacheRead: 90, cacheWrite: 0 };
  expect([tokensOf(10), tokensOf(100)]).toEqual([expected, expected]);
});

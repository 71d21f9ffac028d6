import { expect, test } from "vitest";
import { ciOf, ciStateOf } from "./ci.ts";

/** Written as "name state", and then any of `event=`, `workflow=` and `run=`. Later ones are later tries. */
function parsed(lines) {
  return lines.map((line, order) => {
    const [name, state, ...rest] = line.split(" ");
    const fields = Object.fromEntries(rest.map((pair) => pair.split("=")));
    const event = fields.event ?? "pull_request";
    return { name, state, order, url: "", workflow: "ci", event, run: event, ...fields };
  });
}

test.each([
  ["nothing", "none", []],
  ["a pass beside a skipped job", "pass", ["a passed", "b skipped"]],
  ["only a skipped job", "none", ["a skipped"]],
  ["a job that is still running", "pending", ["a passed", "b pending"]],
  ["a failure beside one", "fail", ["a failed", "b pending"]],
  ["a failure whose twin later passes", "fail", ["a failed event=push", "a passed"]],
  ["a failure whose twin is later skipped", "fail", ["a failed event=push", "a skipped"]],
  ["a failure whose namesake passes", "fail", ["a failed workflow=other", "a passed"]],
  ["a second try that passes", "pass", ["a failed", "a passed"]],
  ["a second try that is under way", "pending", ["a passed", "a pending"]],
  ["a cancelled job", "fail", ["a cancelled", "b passed"]],
  ["a cancelled twin", "pass", ["a passed", "a cancelled event=push"]],
  ["a later cancelled twin of the same event", "pass", ["a passed", "a cancelled run=2"]],
  ["a cancelled job whose twin was skipped", "fail", ["a skipped", "a cancelled event=push"]],
  [
    "a cancelled job that a passing twin run skips",
    "fail",
    ["a skipped event=push", "b passed event=push", "a cancelled", "b passed"],
  ],
  ["only a licence bot's status", "none", ["license/cla passed event="]],
  ["only a licence bot's job", "none", ["CLAAssistant passed event=pull_request_target"]],
  ["a licence bot that objects", "fail", ["a passed", "license/cla failed event="]],
  ["the status of another CI", "pass", ["jenkins passed event="]],
  ["only Copilot's review", "none", ["Agent passed event=dynamic"]],
  ["a failure of Dependabot's", "pass", ["a passed", "Dependabot failed event=dynamic"]],
  ["a status while CI awaits approval", "held", ["preview passed event="], ["CI held"]],
  ["a run whose next job is yet to be made", "pending", ["a passed"], ["CI pending"]],
  ["a run that could not start", "fail", ["a passed workflow=other run=1"], ["CI failed"]],
  ["a run that was approved", "pass", ["a passed run=2"], ["CI held", "CI passed run=2"]],
  ["a run that replaces a cancelled one", "pending", ["a cancelled"], ["CI pending run=2"]],
])("with %s the verdict is %s", (_, verdict, jobs, runs = []) => {
  expect(ciOf(parsed(jobs), parsed(runs)).verdict).toBe(verdict);
});

test("the worst come first, and a run is listed only for what its jobs do not show", () => {
  const { results } = ciOf(parsed(["a passed", "b failed"]), parsed(["CI failed"]));
  expect(results.map(({ name }) => name)).toEqual(["b", "a"]);
});

test.each([
  ["COMPLETED", "SUCCESS", "passed"],
  ["completed", "startup_failure", "failed"],
  ["completed", "action_required", "held"],
  ["WAITING", null, "held"],
  ["in_progress", "success", "pending"],
  ["COMPLETED", "NOVEL", "pending"],
])("%s with %s is %s", (status, conclusion, state) => {
  expect(ciStateOf(status, conclusion)).toBe(state);
});

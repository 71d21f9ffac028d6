import { hintConcerns } from "@bestir/core";
import { expect, test } from "vitest";
import { hintOf } from "./github-webhook.ts";

const repository = { full_name: "Example/Project" };
const known = { number: 7, headSha: "abc", url: "https://github.com/example/project/pull/7" };
const fromFork = { head_sha: "abc", head_branch: null, pull_requests: [] };

test.each([
  ["check_run", { check_run: { head_sha: "new", check_suite: { head_branch: "feature" } } }, true],
  ["check_suite", { check_suite: fromFork }, true],
  ["workflow_run", { workflow_run: { head_sha: "new", pull_requests: [{ number: 7 }] } }, true],
  ["status", { sha: "new", branches: [{ name: "feature" }] }, true],
  ["pull_request", { pull_request: { number: 7, head: { ref: "renamed", sha: "new" } } }, true],
  ["pull_request", { pull_request: { number: 8, head: { ref: "other", sha: "new" } } }, false],
  ["pull_request", { repository: { full_name: "a/b" }, pull_request: { number: 7 } }, false],
])("%s with %j concerns the branch: %s", (event, fields, concerns) => {
  const json = JSON.stringify({ repository, ...fields });
  const hint = hintOf(event, json);
  expect(hintConcerns(hint, "feature", known)).toBe(concerns);
  expect(hintOf(event, String(new URLSearchParams({ payload: json })))).toEqual(hint);
});

test("a ping, another event and a run that has only begun are no reason to look", () => {
  expect(hintOf("ping", "{}")).toBeNull();
  expect(hintOf("issues", "{}")).toBeNull();
  expect(hintOf("check_run", '{"action":"created"}')).toBeNull();
});

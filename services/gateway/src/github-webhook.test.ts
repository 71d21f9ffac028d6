import { hintConcerns } from "@bestir/core";
import { hintConcernsCheck } from "@bestir/protocol";
import { expect, test } from "vitest";
import { hintOf } from "./github-webhook.ts";

const repository = { full_name: "Example/Project" };
const known = { number: 7, headSha: "abc", url: "https://github.com/example/project/pull/7" };
const fromFork = { head_sha: "abc", head_branch: null, pull_requests: [] };

test.each([
  ["check_run", { check_run: { head_sha: "new", check_suite: { head_branch: "feature" } } }, true],
  ["check_suite", { check_suite: fromFork }, true],
  ["workflow_run", { workflow_run: { head_sha: "new", pull_requests: [{ number: 7 }] } }, true],
  ["issue_comment", { action: "created", issue: { number: 7 } }, true],
  ["pull_request_review", { action: "submitted", pull_request: { number: 7 } }, true],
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

test.each([
  ["pr:7 merged", "pull_request", true],
  ["pr:https://github.com/example/project/pull/7/files merged", "pull_request", true],
  ["pr:me:feature merged", "pull_request", true],
  ["pr:8 merged", "pull_request", false],
  ["run:abc green", "check_run", true],
  ["run:HEAD green", "check_run", false],
  ["run:HEAD green", "workflow_run", true],
  ["cmd:true", "workflow_run", false],
])("the check %s is hurried by a %s: %s", (check, event, concerns) => {
  const fields = { number: 7, head: { ref: "feature" }, head_sha: "abcdef" };
  const hint = hintOf(event, JSON.stringify({ [event]: fields }));
  expect(hintConcernsCheck(hint, check)).toBe(concerns);
});

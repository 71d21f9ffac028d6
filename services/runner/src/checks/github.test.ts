import { join } from "node:path";
import { GitHub, PullRequestWatch } from "@bestir/git";
import { expect, onTestFinished, test } from "vitest";
import { GitHubStandIn } from "../../../../test/support/github/stand-in.ts";
import { GIT_IDENTITY, makeRepository } from "../../../../test/support/repository.ts";
import { MergeChecks, runGreen } from "./github.ts";

const ELSEWHERE = "b".repeat(40);

function setUp() {
  const github = new GitHubStandIn();
  const setting = { cwd: join(github.folder, "work"), env: github.env, timeoutMs: 60_000 };
  const sh = makeRepository(setting.cwd, { ...github.env, ...GIT_IDENTITY });
  const head = sh(`${github.asOrigin}; git rev-parse HEAD`);
  const api = new GitHub();
  const merges = new MergeChecks(new PullRequestWatch(api, 50), 50);
  onTestFinished(() => merges.stop());
  const gist = ({ result, summary }) => `${result}: ${summary}`;
  return {
    ...{ github, sh, head },
    green: (ref) => runGreen(api, ref, setting).then(gist),
    merged: (ref, seq = 1) => merges.look(ref, seq, setting).then(gist),
  };
}

const run = (conclusion, fields) => ({ conclusion, event: "push", branch: "main", ...fields });
const LINT = { workflow: "Lint" };

test.each([
  ["no run", [], /^unknown: nothing has run$/],
  ["only a skipped run", [run("skipped")], /^unknown: nothing has run$/],
  ["a run under way", [run("success"), run("", LINT)], /^unknown: a run is under way/],
  ["a failure beside one", [run(""), run("failure", LINT)], /^fail/],
  ["a failure that was run again", [run("failure"), run("success"), run("skipped", LINT)], /^pass/],
  ["a namesake's failure", [run("failure", { workflowId: 1 }), run("success")], /^fail/],
  ["a cancelled twin", [run("success"), run("cancelled", { event: "pull_request" })], /^pass/],
  ["a cancelled run", [run("cancelled")], /^fail/],
  [
    "a failure of Dependabot's",
    [run("success"), run("failure", { workflow: "npm in /.", event: "dynamic" })],
    /^pass/,
  ],
  ["a run that awaits approval", [run("action_required")], /^unknown: .*approve/],
])("run:main green with %s", async (_, runs, finding) => {
  const { github, head, green } = setUp();
  for (const fields of runs) github.run(head, {}, fields);
  expect(await green("main")).toMatch(finding);
});

test("digits are a commit before they are a run, here or only on GitHub", async () => {
  const { github, sh, head, green } = setUp();
  const digits = sh(`i=0; until git rev-parse HEAD | grep -q '^[0-9]\\{7\\}'; do
    git commit -q --amend -m $((i += 1)); done; git push -qf origin main; git rev-parse HEAD`);
  github.run(digits, {}, run("success"));
  github.run(`1234567${ELSEWHERE.slice(7)}`, {}, run("success"));
  const failed = github.run(
    head.replace(/./, "f"),
    {},
    run("failure", { id: Number(digits.slice(0, 7)) }),
  );
  const other = github.run(ELSEWHERE, {}, run("failure"));
  expect(await green(digits.slice(0, 7))).toMatch(/^pass/);
  expect(await green("1234567")).toMatch(/^pass/);
  expect(await green(String(other.id))).toMatch(/^fail/);
  expect(await green(`https://github.com/acme/widget/actions/runs/${failed.id}/job/1`)).toMatch(
    /^fail/,
  );
});

test("a commit that is not pushed fails, a name that nobody knows waits, and asking again is free", async () => {
  const { github, sh, green } = setUp();
  sh("git commit -q --allow-empty -m more");
  expect(await green("main")).toBe("fail: there are commits that no remote has");
  for (const _ of [1, 2]) expect(await green("theirs")).toMatch(/^unknown: .*no such name/);
  github.run(ELSEWHERE, {}, run("success", { branch: "theirs" }));
  expect(await green("theirs")).toMatch(/^pass/);
  expect(github.requests.map(({ status }) => status)).toEqual([200, 304, 200]);
});

test("pr:BRANCH merged finds a fork's pull request, but not a stranger's for a branch that is here", async () => {
  const { github, sh, head, merged } = setUp();
  sh(
    "git remote add fork git@github.com:me/widget.git; git branch mine; git branch typo; git branch same",
  );
  const fromFork = (owner, branch, sha = ELSEWHERE) =>
    github.open({ owner, branch, sha, state: "MERGED" });
  fromFork("me", "mine");
  fromFork("stranger", "typo");
  fromFork("stranger", "same", head);
  fromFork("friend", "theirs");
  github.open({ sha: head, state: "CLOSED" });
  const findings = {
    ...{ mine: "pass", typo: "fail", same: "pass", theirs: "pass", "stranger:typo": "pass" },
    ...{ "me:typo": "fail", 1: "pass", 5: "fail", 99: "fail" },
    "https://github.com/acme/widget/pull/1/files": "pass",
    "https://unknown.example/acme/widget/pull/1": "unknown",
  };
  const found = Object.keys(findings).map(async (ref) => [ref, (await merged(ref)).split(":")[0]]);
  expect(Object.fromEntries(await Promise.all(found))).toEqual(findings);
});

test("a pull request that was opened since the last done is found by the next", async () => {
  const { github, head, merged } = setUp();
  expect(await merged("feature", 1)).toBe("fail: there is no such pull request");
  const pull = github.open({ sha: head });
  expect(await merged("feature", 2)).toBe("unknown: it is open");
  pull.state = "MERGED";
  await expect.poll(() => merged("feature", 2)).toBe("pass: it is merged");
});

import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { GitHub, PullRequestWatch } from "@bestir/git";
import { CHECK_RUNS_MAX, PrResult } from "@bestir/protocol";
import { expect, onTestFinished, test } from "vitest";
import { GitHubStandIn, REMOTE } from "../../../../test/support/github/stand-in.ts";
import { followCheckout } from "./checkout.ts";
import { createGitSensor } from "./git.ts";
import { createPullRequestSensor } from "./pull-request.ts";
import { git, listen, newRepo } from "./sensors.testlib.ts";

const NEVER_MS = 3_600_000;
const SHA = "a".repeat(40);

function setUp(remoteUrl = REMOTE) {
  const github = new GitHubStandIn();
  const root = newRepo();
  git(root, "remote", "add", "origin", remoteUrl);
  const tree = { repoRoot: root, mainRepoRoot: root, repoName: "work", isWorktree: false };
  const watch = new PullRequestWatch(new GitHub(), NEVER_MS);
  const sensor = createPullRequestSensor(watch, { env: github.env, isAwaited: false });
  return { github, root, sensor, on: (branch) => ({ git: { ...tree, branch, remoteUrl } }) };
}

test("a pull request comes with its commit and its checks, worst first and within the limit", async () => {
  const { github, sensor, on } = setUp();
  const { url } = github.open({ sha: SHA, state: "MERGED" });
  const passes = Array.from({ length: CHECK_RUNS_MAX }, (_, at) => [`job ${at}`, "success"]);
  github.run(SHA, Object.fromEntries(passes));
  github.status(SHA, "preview", "ERROR");
  const { latest } = listen(sensor, on("feature"));
  await expect.poll(latest).toBeDefined();
  const { checkRuns, ...rest } = PrResult.parse(latest()).value;
  expect(rest).toEqual({
    number: 1,
    title: "Feature",
    url,
    state: "merged",
    headSha: SHA,
    checks: "fail",
  });
  expect(checkRuns.slice(0, 2)).toEqual([
    { name: "preview", outcome: "fail" },
    { name: "job 0", outcome: "pass" },
  ]);
});

test("GitHub is not asked where it can have no answer", async () => {
  const { github, sensor, on } = setUp();
  const other = setUp("https://example.com/github/b");
  for (const [reading, kind] of [
    [{ git: null }, "absent"],
    [{ git: null, error: "broken" }, "unavailable"],
    [on(null), "absent"],
    [{ git: { ...on("main").git, remoteUrl: null } }, "unsupported"],
    [other.on("main"), "unsupported"],
  ]) {
    await expect.poll(listen(sensor, reading).latest).toMatchObject({ kind });
  }
  expect(github.requests).toEqual([]);
});

test("forty-two worktrees of one repository share their queries", async () => {
  const { github, sensor, on } = setUp();
  const began = performance.now();
  const worktrees = Array.from({ length: 42 }, (_, at) => listen(sensor, on(`task-${at}`)));
  await expect.poll(() => worktrees.every(({ latest }) => latest()?.kind === "absent")).toBe(true);
  // Those whose remotes are read late miss the first query, and share the next, a second later.
  expect(github.requests.length).toBeLessThanOrEqual(2 + (performance.now() - began) / 1_000);
});

test("a terminal keeps its pull request within a repository and drops it with the branch", async () => {
  const { github, root, sensor } = setUp();
  github.open({ sha: SHA, branch: "main" });
  mkdirSync(join(root, "sub"));
  const sensors = { git: createGitSensor({ env: github.env, pollMs: 20 }), pullRequest: sensor };
  const told = [];
  const gist = (event) => (event.kind === "git" ? event.git?.branch : event.pr.kind);
  const checkout = followCheckout(sensors, root, (events) => told.push(events.map(gist).join()));
  onTestFinished(checkout.stop);
  await expect.poll(() => told).toEqual(["main", "ok"]);

  checkout.moveTo(join(root, "sub"));
  await expect.poll(listen(sensors.git, join(root, "sub")).latest).toBeDefined();
  git(root, "checkout", "-b", "next");
  await expect.poll(() => told).toEqual(["main", "ok", "next,pending", "absent"]);
});

import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { GitHubStandIn } from "../../../../test/support/github/stand-in.ts";
import { GitHub } from "./api.ts";
import { Quota } from "./quota.ts";
import { readPullRequests } from "./read-pull-requests.ts";
import { readLog } from "./runs.ts";
import { PullRequestWatch } from "./watch.ts";

const NEVER_MS = 3_600_000;
const SHA = "a".repeat(40);
const repository = { host: "github.com", owner: "acme", name: "widget" };
const onBranch = (branch) => ({ branch, owners: ["acme"] });

async function detailsOf({ env }, number = 1) {
  const { details } = await readPullRequests(
    { gitHub: new GitHub(), repository, env },
    [],
    [number],
  );
  return details.get(number).value;
}

function follow(watch, { env }, pull, isAwaited = true) {
  const heard = [];
  onTestFinished(
    watch.follow({ repository, env, pull, isAwaited }, (reading) => heard.push(reading)),
  );
  return { heard, verdict: () => heard.at(-1)?.value?.ci.verdict };
}

test("a failed job whose twin later passes has failed, as `gh pr checks` says too", async () => {
  const github = new GitHubStandIn();
  github.open({ sha: SHA });
  github.run(SHA, { unit: "failure" }, { event: "push" });
  github.run(SHA, { unit: "success" });
  expect((await detailsOf(github)).ci.verdict).toBe("fail");

  const gh = spawn("gh", ["pr", "checks", "1", "--repo", "acme/widget"], { env: github.env });
  const [listed, [code]] = await Promise.all([gh.stdout.toArray(), once(gh, "close")]);
  expect([code, String(Buffer.concat(listed))]).toEqual([1, expect.stringMatching(/unit\tfail/)]);
});

test("a run that awaits approval is seen, although the list of checks leaves it out", async () => {
  const github = new GitHubStandIn();
  github.open({ sha: SHA });
  github.status(SHA, "license/cla", "SUCCESS");
  expect((await detailsOf(github)).ci.verdict).toBe("none");
  github.run(SHA, {}, { conclusion: "action_required" });
  expect((await detailsOf(github)).ci.verdict).toBe("held");
});

test("a failure past the first hundred jobs counts", async () => {
  const github = new GitHubStandIn();
  github.open({ sha: SHA });
  const passes = Array.from({ length: 220 }, (_, at) => [`job ${at}`, "success"]);
  github.run(SHA, { ...Object.fromEntries(passes), last: "failure" });
  const { ci } = await detailsOf(github);
  expect([ci.verdict, ci.results[0].name, ci.results.length]).toEqual(["fail", "last", 221]);
});

test("a token that may not read checks gets no verdict from the statuses, and still sees a merge", async () => {
  const github = Object.assign(new GitHubStandIn(), { mayReadChecks: false });
  github.open({ sha: SHA, state: "MERGED" });
  github.status(SHA, "preview", "SUCCESS");
  github.run(SHA, { unit: "failure" });
  expect(await detailsOf(github)).toMatchObject({ state: "merged", ci: { verdict: "unreadable" } });
});

test("a branch's name stays text, and a stranger's branch of that name is not its own", async () => {
  const github = new GitHubStandIn();
  const branch = 'a"){x}\\é';
  github.open({ sha: SHA, branch, state: "CLOSED" });
  github.open({ sha: SHA, branch, owner: "stranger" });
  github.open({ sha: SHA, branch: "main", state: "MERGED" });
  const refs = [onBranch(branch), onBranch("main"), 2, 99];
  const { heads } = await readPullRequests(
    { gitHub: new GitHub(), repository, env: github.env },
    refs,
    [],
  );
  expect(heads.map((head) => head?.number ?? null)).toEqual([1, null, 2, null]);
});

test.each([
  ["a bad token", { status: 401, body: { message: "Bad credentials" } }, "not-authenticated"],
  ["an outage", { status: 502, body: "Bad Gateway" }, "unknown"],
  ["no JSON", { body: "<html>" }, "unknown"],
  ["another form", { body: { data: { repository: { q0: 7 } } } }, "unknown"],
  ["a timeout of its own", { body: { data: null, errors: [{ message: "Timeout" }] } }, "unknown"],
])("an answer with %s is no pull request, and no absence of one", async (_, reply, code) => {
  const github = Object.assign(new GitHubStandIn(), { intercept: () => reply });
  await expect(detailsOf(github)).rejects.toMatchObject({ code });
});

test("a gh that is missing and one that is logged out are told apart", async () => {
  const { env, folder } = new GitHubStandIn();
  await expect(detailsOf({ env: { PATH: folder } })).rejects.toMatchObject({
    code: "not-installed",
  });
  fs.rmSync(join(env.GH_CONFIG_DIR, "hosts.yml"));
  await expect(detailsOf({ env })).rejects.toMatchObject({ code: "not-authenticated" });
});

const spent = {
  "x-ratelimit-remaining": "0",
  "x-ratelimit-reset": "1600",
  date: new Date(1_000_000).toUTCString(),
};
const secondary = { status: 403, body: { message: "You have exceeded a secondary rate limit." } };

test.each([
  [
    "the hour's quota",
    600,
    {
      headers: spent,
      body: { errors: [{ type: "RATE_LIMITED", message: "API rate limit exceeded" }] },
    },
  ],
  ["a secondary limit", 300, { ...secondary, headers: { "retry-after": "300" } }],
  ["one that names no time", 60, secondary],
])("after %s, nothing is asked for %i s", async (_, seconds, reply) => {
  const github = Object.assign(new GitHubStandIn(), { intercept: () => reply });
  const api = new GitHub();
  const read = () =>
    readPullRequests({ gitHub: api, repository, env: github.env }, [1], []).catch((error) => error);
  const before = Date.now();
  const [{ code, message }, after] = [await read(), Date.now()];
  const sentAt = Date.parse(/until (.*)/.exec(message)[1]) - seconds * 1_000;
  expect([code, before <= sentAt && sentAt <= after]).toEqual(["rate-limited", true]);
  expect([(await read()).code, github.requests.length]).toEqual(["rate-limited", 1]);
});

test("polling goes on once GitHub's time is up, and an outage is told once", async () => {
  const github = new GitHubStandIn();
  github.open({ sha: SHA });
  const replies = [
    { ...secondary, headers: { "retry-after": "1" } },
    ...Array(2).fill({ status: 502, body: "" }),
  ];
  github.intercept = () => replies.shift();
  const { heard } = follow(new PullRequestWatch(new GitHub(), 20), github, 1);
  await expect
    .poll(() => heard.map(({ kind, code }) => code ?? kind))
    .toEqual(["rate-limited", "unknown", "ok"]);
});

test("a hundred pull requests cost one point a poll, and only one that changes is read again", async () => {
  const github = new GitHubStandIn();
  const watch = new PullRequestWatch(new GitHub(), NEVER_MS);
  const followers = Array.from({ length: 100 }, (_, at) => {
    const { sha, branch } = github.open({
      sha: String(at).padStart(40, "0"),
      branch: `task-${at}`,
    });
    github.run(sha, { unit: "success" });
    return follow(watch, github, onBranch(branch));
  });
  const points = () => github.requests.splice(0).map((request) => request.points);
  await expect.poll(() => followers.every(({ verdict }) => verdict() === "pass")).toBe(true);
  expect(points()).toEqual([1, 1, 1, 1, 1]);

  github.rerun(github.runs[42], { unit: "failure" });
  watch.hint({ repository: "acme/widget", branches: ["task-42"], commits: [], pullRequests: [] });
  await expect.poll(followers[42].verdict).toBe("fail");
  expect([points(), followers[41].heard.length]).toEqual([[1, 1], 1]);
});

test("what nothing waits for is asked about ten times less often", async () => {
  const [idle, busy] = [new GitHubStandIn(), new GitHubStandIn()];
  const watch = new PullRequestWatch(new GitHub(), 500);
  const began = performance.now();
  follow(watch, idle, 1, false);
  follow(watch, busy, 1, true);
  await expect.poll(() => busy.requests.length).toBeGreaterThanOrEqual(3);
  expect(idle.requests.length).toBeLessThanOrEqual(1 + (performance.now() - began) / 5_000);
});

test.each([1, 5, 12])(
  "polls of %i points each take under a twentieth of the hour's 5,000",
  (points) => {
    const quota = new Quota(30_000);
    let total = 0;
    // A webhook can ask for a poll every second.
    for (let now = 0; now < NEVER_MS; now += Math.max(quota.waitMs(now), 1_000)) {
      quota.spend(points, now);
      total += points;
    }
    expect([total > 200, total < 250]).toEqual([true, true]);
  },
);

test("a job's log is read to its last error, however long it is and whatever colours it has", async () => {
  const github = new GitHubStandIn();
  const noise = `${"x".repeat(999)}\n`.repeat(9_000);
  const log = `${noise}\x1b[31mexpected 2\x1b[0m\n##[error]Exit code 1.\nPost job cleanup.`;
  const [job] = github.run(SHA, { unit: "failure" }, { log }).jobs;
  const access = { repository, env: github.env };
  expect((await readLog(access, job.id)).slice(-34)).toBe("x\nexpected 2\n##[error]Exit code 1.");
  expect(await readLog(access, 999)).toBeNull();
});

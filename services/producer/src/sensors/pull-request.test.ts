import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { CHECK_RUNS_MAX, type GitInfo, PrResult, type TerminalEvent } from "@bestir/protocol";
import { expect, onTestFinished, test } from "vitest";
import { followCheckout } from "./checkout.ts";
import { createGitSensor } from "./git.ts";
import { createPullRequestSensor, pollDelayMs } from "./pull-request.ts";
import { readPullRequest } from "./read-pull-request.ts";
import { git, listen, newRepo, scratchFolder, scriptedProgram } from "./sensors.testlib.ts";

const NEVER_MS = 3_600_000;
const REMOTE = "git@github.com:acme/widget.git";

function answer(statusCheckRollup: object[] | null, state = "OPEN"): string {
  const pr = { number: 7, title: "Fix", url: "u", state, headRefOid: "abc", statusCheckRollup };
  return `echo '${JSON.stringify(pr)}'`;
}
const fail = (message: string, code = 1) => `echo '${message}' >&2; exit ${code}`;
const NO_PR = fail('no pull requests found for branch "main"');
const run = (name: string, conclusion: string, startedAt = "2026-01-01T00:00:00Z") => ({
  __typename: "CheckRun",
  name,
  workflowName: "CI",
  status: conclusion ? "COMPLETED" : "QUEUED",
  conclusion,
  startedAt,
});
const status = (context: string, state: string) => ({
  __typename: "StatusContext",
  context,
  state,
});

function onBranch(changes: Partial<GitInfo> = {}) {
  const root = scratchFolder();
  const tree = { repoRoot: root, mainRepoRoot: root, repoName: "work", isWorktree: false };
  return { git: { ...tree, branch: "main", remoteUrl: REMOTE, ...changes } };
}

async function ask(script: string, timeoutMs = NEVER_MS) {
  const { env } = scriptedProgram("gh", script);
  return PrResult.parse(await readPullRequest({ cwd: scratchFolder(), env, timeoutMs }));
}

test("a pull request comes with its commit and its checks, worst first", async () => {
  expect(await ask(answer([run("a", "SUCCESS"), status("b", "ERROR")], "MERGED"))).toEqual({
    kind: "ok",
    value: {
      ...{ number: 7, title: "Fix", url: "u", state: "merged", headSha: "abc", checks: "fail" },
      checkRuns: [
        { name: "b", outcome: "fail" },
        { name: "a", outcome: "pass" },
      ],
    },
  });
});

const manyPasses = Array.from({ length: CHECK_RUNS_MAX }, (_, n) => run(`${n}`, "SUCCESS"));

test.each([
  ["no checks", null, []],
  ["no commit", null, null],
  ["a skipped check", "pass", [run("a", "SKIPPED"), status("b", "SUCCESS")]],
  ["a queued check", "pending", [run("a", "SUCCESS"), run("b", "")]],
  ["an unheard-of verdict", "pending", [run("a", "NOVEL")]],
  ["a cancelled check", "fail", [run("a", ""), run("b", "CANCELLED")]],
  ["a second try", "pass", [run("a", "SUCCESS", "2026-01-02T00:00:00Z"), run("a", "FAILURE")]],
  ["a queued second try", "pending", [run("a", "", "0001-01-01T00:00:00Z"), run("a", "SUCCESS")]],
  ["a failure past the limit", "fail", [...manyPasses, run("z", "FAILURE")]],
])("with %s the checks are %s", async (_name, checks, rollup) => {
  expect(await ask(answer(rollup))).toMatchObject({ value: { checks } });
});

test.each([
  [NO_PR, { kind: "absent" }],
  [fail("none point to a known GitHub host. Please use `gh auth login`"), { kind: "unsupported" }],
  [fail("To get started with GitHub CLI, run: gh auth login", 4), { code: "not-authenticated" }],
  [fail("HTTP 401: Bad credentials"), { code: "not-authenticated" }],
  [fail("GraphQL: API rate limit exceeded for user ID 1."), { code: "rate-limited" }],
  [fail("HTTP 502: Bad Gateway"), { code: "unknown", detail: "HTTP 502: Bad Gateway" }],
  [`echo '{"number":'`, { code: "unknown" }],
  ["echo '{}'", { code: "unknown" }],
])("a gh that does `%s` gives %j", async (script, result) => {
  expect(await ask(script)).toMatchObject(result);
});

test("a gh that hangs, a gh that is missing and a folder that is gone are told apart", async () => {
  expect(await ask("exec sleep 600", 50)).toMatchObject({ code: "timed-out" });
  const empty = scratchFolder();
  const options = { env: { PATH: empty }, timeoutMs: NEVER_MS };
  expect(await readPullRequest({ ...options, cwd: empty })).toMatchObject({
    code: "not-installed",
  });
  const gone = join(empty, "gone");
  expect(await readPullRequest({ ...options, cwd: gone })).toMatchObject({ code: "unknown" });
});

test("gh is not asked where it can have no answer", async () => {
  const gh = scriptedProgram("gh", answer([]));
  const sensor = createPullRequestSensor({ env: gh.env });
  for (const [reading, kind] of [
    [{ git: null }, "absent"],
    [{ git: null, error: "broken" }, "unavailable"],
    [onBranch({ branch: null }), "absent"],
    [onBranch({ remoteUrl: null }), "unsupported"],
    [onBranch({ remoteUrl: "https://example.com/github/b" }), "unsupported"],
    [onBranch({ remoteUrl: "/srv/github.git" }), "unsupported"],
  ] as const) {
    await expect.poll(listen(sensor, reading).latest).toMatchObject({ kind });
  }
  expect(gh.calls()).toEqual([]);
});

test("fifty terminals on one branch cost one call", async () => {
  const gh = scriptedProgram("gh", answer([]));
  const sensor = createPullRequestSensor({ env: gh.env, pollMs: NEVER_MS });
  const reading = onBranch();
  const terminals = Array.from({ length: 50 }, () => listen(sensor, structuredClone(reading)));
  await expect.poll(() => terminals.every(({ latest }) => latest()?.kind === "ok")).toBe(true);
  expect(gh.calls()).toEqual([expect.stringContaining(`${reading.git.repoRoot} pr view --json`)]);
});

test("polling backs off while gh fails, says so once, and recovers", async () => {
  expect([0, 1, 2, 4, 5000].map((n) => pollDelayMs(10, n))).toEqual([10, 20, 40, 160, 160]);
  const gh = scriptedProgram("gh", fail("HTTP 502"));
  const start = performance.now();
  const { heard, latest } = listen(
    createPullRequestSensor({ env: gh.env, pollMs: 30 }),
    onBranch(),
  );
  await expect.poll(() => gh.calls().length).toBeGreaterThanOrEqual(4);
  expect(performance.now() - start).toBeGreaterThan(60 + 120 + 240);
  expect(heard).toHaveLength(1);
  gh.rewrite(answer([]));
  await expect.poll(latest).toMatchObject({ kind: "ok" });
});

test("a terminal keeps its pull request within a repository and drops it with the branch", async () => {
  const root = newRepo();
  git(root, "remote", "add", "origin", REMOTE);
  mkdirSync(join(root, "sub"));
  const { env, calls, rewrite } = scriptedProgram("gh", answer([]));
  const sensors = {
    git: createGitSensor({ env, pollMs: 20 }),
    pullRequest: createPullRequestSensor({ env, pollMs: NEVER_MS }),
  };
  const told: string[] = [];
  const gist = (event: TerminalEvent) =>
    event.kind === "git" ? event.git?.branch : event.kind === "pr" && event.pr.kind;
  const checkout = followCheckout(sensors, root, (events) => told.push(events.map(gist).join()));
  onTestFinished(checkout.stop);
  await expect.poll(() => told).toEqual(["main", "ok"]);

  checkout.moveTo(join(root, "sub"));
  await expect.poll(listen(sensors.git, join(root, "sub")).latest).toBeDefined();
  rewrite(NO_PR);
  git(root, "checkout", "-b", "next");
  await expect.poll(() => told).toEqual(["main", "ok", "next,pending", "absent"]);
  expect(calls()).toHaveLength(2);
});

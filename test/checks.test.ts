import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Fleet, isRunning } from "./support/fleet.ts";
import { GitHubStandIn } from "./support/github/stand-in.ts";
import { GIT_IDENTITY, makeRepository } from "./support/repository.ts";
import { git } from "./support/terminals.ts";

const run = (fleet, name, prompt, options) =>
  fleet.client.run({ agent: "exec", name, prompt, cwd: fleet.cwd, ...options });

/** A repository whose remote lacks its last commit. */
function repository(fleet) {
  const github = new GitHubStandIn().serve(fleet);
  const sh = makeRepository(fleet.cwd, { ...fleet.env, ...GIT_IDENTITY });
  return {
    github,
    head: sh(`${github.asOrigin}; git commit -q --allow-empty -m More; git rev-parse HEAD`),
  };
}

test("a done with a failing check goes back with the output, and the parent hears only the one that holds", async () => {
  const fleet = new Fleet();
  await fleet.run("scripted", "boss", "wait 9");
  const script = [
    "$ bestir report done Hoping. > said",
    "wait",
    "dispatch tests exec\n  exit 4",
    "wait",
    "$ touch 'the notes'",
    "report done Mended.",
  ].join("\n");
  const checks = ["cmd:cat 'the notes'", "file:the notes exists", "exit:tests 4"];
  const flags = checks.flatMap((check) => ["--check", check]);
  await fleet.run("scripted", "child", script, "--parent", "boss", ...flags);

  await fleet.untilWakes("boss", [{ kind: "done", state: "answered" }]);
  expect(fleet.read("said")).toContain("once its checks pass");
  const child = await fleet.client.show("child");
  expect(child.checks).toMatchObject(checks.map((check) => ({ check, result: "pass" })));
  expect(fleet.turnsOf(child)[1]).toMatch(
    /refused.\n> Check failed. "cmd:cat 'the notes'": exit code 1.\n> cat: .*No such file/,
  );
  expect(fleet.turnsOf(await fleet.client.show("boss"))[1]).toContain(
    `> Mended.\nChecks passed. "cmd:cat 'the notes'": exit code 0; "file:the notes exists": it exists;`,
  );
});

test("a merge is watched with no process and no turn, through an outage of gh and a restart", async () => {
  const fleet = new Fleet({ BESTIR_PR_POLL: "100ms" });
  const { github, head } = repository(fleet);
  const pull = github.open({ number: 7, sha: head });
  github.intercept = () => ({ status: 502, body: "" });
  const checks = ["--check", "cmd:echo >> ../runs", "--check", "pr:#7 merged"];
  await fleet.run("scripted", "author", "report done Opened.", ...checks);
  const unreadable = { result: "unknown", summary: "gh gave no answer" };
  const { pid } = await fleet.until("author", { status: "waiting", checks: [{}, unreadable] });
  expect((await fleet.bestir(["show", "author", "--brief"])).stdout).toMatch(/^UNKNOWN: .*pr:#7/);
  expect(await fleet.client.inbox()).toMatchObject([{ kind: "blocked" }]);

  github.intercept = null;
  await fleet.until("author", { summary: 'Waiting for check "pr:#7 merged": it is open' });
  await fleet.kill(pid);
  await fleet.bestir(["down"]);
  await fleet.up();
  const calls = () => github.requests.length;
  await expect.poll(calls).toBeGreaterThan(calls() + 2);
  expect(fleet.logs().match(/"msg":"checked"/g)).toHaveLength(2);

  pull.state = "MERGED";
  const author = await fleet.until("author", { status: "done", pid: null });
  expect([fleet.turnsOf(author).length, fleet.read("../runs")]).toEqual([1, "\n"]);
});

test("each kind of check reads the world as it is, and a command that fails one has failed", async () => {
  const fleet = new Fleet({ BESTIR_CHECK_TIMEOUT: "5s" });
  const { github, head } = repository(fleet);
  await fleet.up();
  const finding = async (check) => {
    const { id } = await run(fleet, "job", "true", { checks: [check] });
    const looked = ({ checks }) => checks[0].summary !== "not run yet";
    const { result, summary } = (await fleet.client.until(id, looked, 45_000)).checks[0];
    const status = { pass: "done", fail: "failed", unknown: "waiting" }[result];
    await fleet.until(id, { status });
    if (result === "unknown") await fleet.client.abort(id, { force: true });
    return `${result}: ${summary}`;
  };

  expect(await finding("git:clean")).toMatch(/^pass/);
  git(fleet, fleet.cwd, "config", "status.showUntrackedFiles", "no");
  fs.writeFileSync(join(fleet.cwd, "stray"), "");
  expect(await finding("git:clean")).toMatch(/^fail/);

  expect(await finding("git:pushed")).toMatch(/^fail/);
  git(fleet, fleet.cwd, "push", "origin", "main");
  expect(await finding("git:pushed")).toMatch(/^pass/);
  github.run(head, { unit: "success" });
  expect(await finding("run:main green")).toMatch(/^pass/);

  expect(await finding("cmd:exit 75")).toMatch(/^unknown/);
  const hangs = "cmd:setsid sleep 600 & echo $! >> ../pids; sleep 600";
  expect(await finding(hangs)).toBe("unknown: it did not finish within 5s");
  const pids = () => fleet.read("../pids").trim().split("\n").map(Number);
  await expect.poll(() => pids().some(isRunning)).toBe(false);
});

test("a check that could never be evaluated is refused at dispatch, with the valid forms", async () => {
  const fleet = new Fleet();
  await fleet.up();
  for (const [check, cause] of [
    ["tests pass", "is not a check"],
    ["cmd:if true", "Syntax error"],
    ["git:clean", "not a git repository"],
  ]) {
    const refusal = run(fleet, "job", "true", { checks: [check] });
    await expect(refusal).rejects.toThrow(new RegExp(`${cause}.*'pr:REF merged'`, "i"));
  }
  const childless = run(fleet, "job", "true", { checks: ["exit:a 0"], grant: { depth: 0 } });
  await expect(childless).rejects.toThrow("may have none");
  expect(await fleet.client.list()).toEqual([]);
});

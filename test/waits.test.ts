import { createHmac } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { claudeFleet, inputsOf } from "./support/claude.ts";
import { Fleet } from "./support/fleet.ts";
import { Caller } from "./support/gateway.ts";
import { GitHubStandIn, REMOTE } from "./support/github/stand-in.ts";
import { git } from "./support/terminals.ts";

const lastTurn = async (fleet, id) => fleet.turnsOf(await fleet.client.show(id)).at(-1);
const answered = (count, kind = "wait") => Array(count).fill({ kind, state: "answered" });

/** A repository on a branch, whose pull request is as the test last set it. */
function pullRequestIn(fleet) {
  const github = new GitHubStandIn().serve(fleet);
  const inWork = (...args) => git(fleet, fleet.cwd, ...args);
  inWork("init", "--initial-branch", "feature");
  inWork("remote", "add", "origin", REMOTE);
  const set = (commit, conclusion, state = "OPEN") => {
    const sha = commit.padEnd(40, commit);
    Object.assign(github.pulls[0] ?? github.open({ number: 7 }), { sha, state });
    github.runs.length = 0;
    github.run(sha, { lint: "success", "unit tests": conclusion });
  };
  const looks = () => github.requests.length;
  // A look is two queries at most, and the first to end may have begun too early.
  const polled = () => expect.poll(looks).toBeGreaterThan(looks() + 3);
  /** As far as git can tell, makes a commit and pushes it. */
  const push = () => {
    inWork("commit", "--allow-empty", "-m", "More");
    inWork("update-ref", "refs/remotes/origin/feature", "HEAD");
    return fs.readFileSync(join(fleet.cwd, ".git/refs/heads/feature"), "utf8").trim();
  };
  return { github, set, polled, push, looks };
}

test("CI wakes a parked session once for each commit and verdict, and names the failed checks", async () => {
  const fleet = new Fleet({ BESTIR_PR_POLL: "50ms", BESTIR_PARK_AFTER: "200ms" });
  const pr = pullRequestIn(fleet);
  pr.set("a", "");
  const script = ["ci", "ci", "pr"].map((kind) => `$ bestir await ${kind}\nwait`).join("\n");
  await fleet.run("scripted", "author", script);
  await fleet.until("author", { status: "waiting", pid: null });

  pr.set("a", "failure");
  await fleet.untilWakes("author", [{ kind: "wait", state: "answered", via: "cold" }]);
  expect(await lastTurn(fleet, "author")).toMatch(
    /CI failed on commit aaaaaaa .*#7\.\n> Failed: unit tests\n> https/,
  );
  await fleet.until("author", { waits: [{ on: { kind: "ci", branch: "feature" } }] });
  for (let rerun = 0; rerun < 2; rerun++) {
    for (const conclusion of ["", "failure"]) {
      pr.set("a", conclusion);
      await pr.polled();
    }
  }

  pr.set("b", "success");
  await fleet.untilWakes("author", answered(2));
  expect(await lastTurn(fleet, "author")).toContain("CI passed on commit bbbbbbb");
  pr.set("b", "success", "MERGED");
  await fleet.untilWakes("author", answered(3));
  expect(await lastTurn(fleet, "author")).toContain("#7 was merged");
});

test("a signed webhook settles a wait without a poll, and a repeat of it wakes nobody", async () => {
  const fleet = new Fleet({ BESTIR_PR_POLL: "1h", BESTIR_GITHUB_WEBHOOK_SECRET: "shared" });
  const pr = pullRequestIn(fleet);
  pr.set("a", "");
  await fleet.run("scripted", "author", "$ bestir await ci\nwait\n$ bestir await ci\nwait");
  await fleet.until("author", { status: "waiting" });
  const caller = await Caller.of(fleet);
  const deliver = (event, payload, secret = "shared") => {
    const body = JSON.stringify(payload);
    const signature = secret && `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`;
    const headers = { "x-github-event": event, "x-hub-signature-256": signature };
    const tunnel = { host: "tunnel.example", authorization: null };
    return caller.call("POST", "/webhooks/github", { body, headers: { ...headers, ...tunnel } });
  };

  const suite = { action: "completed", check_suite: { head_sha: "a".repeat(40) } };
  for (const secret of [null, "guessed"]) {
    expect((await deliver("check_suite", suite, secret)).status).toBe(401);
  }
  pr.set("a", "failure");
  expect(await deliver("check_suite", suite)).toMatchObject({ body: { looking: true } });
  await fleet.untilWakes("author", answered(1));
  await fleet.until("author", { status: "waiting" });

  const looks = pr.looks();
  await Promise.all([1, 2, 3].map(() => deliver("check_suite", suite)));
  await expect.poll(pr.looks).toBeGreaterThan(looks);
  pr.set("a", "failure", "CLOSED");
  await deliver("pull_request", { pull_request: { number: 7, head: { ref: "feature" } } });
  await fleet.untilWakes("author", answered(2));
  expect(await lastTurn(fleet, "author")).toContain("#7 was closed");
});

test("just after a push, the last commit's verdict is not taken for the new one's", async () => {
  const fleet = new Fleet({ BESTIR_PR_POLL: "50ms" });
  const pr = pullRequestIn(fleet);
  const [before, after] = [pr.push(), pr.push()];
  pr.set(before, "success");
  await fleet.run("scripted", "author", "$ bestir await ci\nwait");
  await fleet.until("author", { status: "waiting" });
  await pr.polled();
  pr.set(after, "failure");
  await fleet.untilWakes("author", answered(1));
  expect(await lastTurn(fleet, "author")).toContain(`CI failed on commit ${after.slice(0, 7)}`);
});

test("a wait that is getting nowhere is told to the agent or the inbox, and a merge still ends it", async () => {
  const fleet = new Fleet({ BESTIR_PR_POLL: "50ms" });
  const { github, set } = pullRequestIn(fleet);
  const script = `$ bestir await ci\nwait\n$ ${fleet.gate("opened").wait}; bestir await ci\nwait`;
  await fleet.run("scripted", "author", script);
  await fleet.untilWakes("author", [{ kind: "wait", state: expect.not.stringMatching("queued") }]);
  expect(await lastTurn(fleet, "author")).toContain("The branch has no pull request.");
  expect(JSON.stringify((await fleet.client.why("author")).trail)).toContain("no pull request");

  github.mayReadChecks = false;
  set("a", "success");
  fleet.gate("opened").open();
  const cause = expect.stringContaining("may not read checks");
  await expect.poll(() => fleet.client.inbox()).toMatchObject([{ kind: "blocked", text: cause }]);
  await expect.poll(() => fleet.client.why("author")).toMatchObject({ conclusion: cause });
  set("a", "success", "MERGED");
  await fleet.until("author", { status: "done" });
  expect([await lastTurn(fleet, "author"), await fleet.client.inbox()]).toEqual([
    expect.stringContaining("#7 was merged"),
    [],
  ]);
});

test("a time, a file and a deadline each wake once, across a restart of the stack", async () => {
  const fleet = new Fleet();
  const script =
    "$ bestir await file flag; bestir await file flag\nwait\n$ bestir await time 0.2s\nwait\n$ bestir await file never --timeout 0.2s\nwait";
  await fleet.run("scripted", "patient", script);
  await fleet.until("patient", {
    status: "waiting",
    waits: [{ on: { path: join(fleet.cwd, "flag") } }],
  });
  expect((await fleet.json(["why", "patient"])).conclusion).toContain("waiting for the file");
  await fleet.json(["down"]);
  fs.writeFileSync(join(fleet.cwd, "flag"), "");
  await fleet.up();

  const turns = fleet.turnsOf(await fleet.until("patient", { status: "done" })).slice(1);
  expect(turns).toEqual(
    [/file .* exists/, /time .* has come/, /deadline/].map((p) => expect.stringMatching(p)),
  );
});

test("await --all gives real Claude Code one turn for three results, with no gate turn", async () => {
  const { fleet, model } = await claudeFleet({ BESTIR_GATE_DELAY: "100ms" });
  const gates = [1, 2, 3].map((n) => fleet.gate(`part-${n}`));
  const runs = gates.map(({ wait }, n) => `bestir run --agent exec '${wait}; echo PART-${n}'`);
  model
    .on(/FAN-OUT/, [...runs, "bestir await --all"].join(" && "))
    .on(/PART-/, { text: "DONE: all in" });
  await fleet.run("claude", "boss", "FAN-OUT");
  await fleet.until("boss", { status: "waiting" });
  for (const [index, gate] of gates.slice(0, 2).entries()) {
    gate.open();
    await fleet.untilWakes("boss", Array(index + 1).fill({ state: "queued" }));
  }
  expect((await fleet.json(["why", "boss"])).conclusion).toContain("await --all");
  gates[2].open();

  const inputs = inputsOf(fleet, await fleet.until("boss", { status: "done" }));
  expect(inputs.map((text) => text.match(/> PART-/g)?.length ?? 0)).toEqual([0, 3]);
  expect(model.calls).toHaveLength(3);
});

test("under await --all a failure goes in at once, and takes the held results with it", async () => {
  const fleet = new Fleet();
  const gate = fleet.gate("go");
  const script = `dispatch good exec\n  true\ndispatch bad exec\n  ${gate.wait}; false\ndispatch slow exec\n  sleep 600\n$ bestir await --all\nwait 9`;
  await fleet.run("scripted", "boss", script);
  await fleet.until("boss", { status: "waiting", waits: [{}] });
  await fleet.untilWakes("boss", [{ state: "queued" }]);
  gate.open();
  await fleet.untilWakes("boss", [...answered(1, "done"), ...answered(1, "failed")]);
  expect(fleet.turnsOf(await fleet.client.show("boss"))).toHaveLength(2);
});

test("a session can wait for a sibling, and a circle of waits is told to the parent once", async () => {
  const fleet = new Fleet({ BESTIR_WAIT_GRACE: "300ms" });
  const gate = fleet.gate("go");
  await fleet.run("scripted", "boss", "wait 9");
  for (const [name, other] of ["ab", "ba"]) {
    await fleet.run(
      "scripted",
      name,
      `$ ${gate.wait}; bestir await session ${other}\nwait`,
      "--parent",
      "boss",
    );
  }
  gate.open();
  await fleet.untilWakes("boss", answered(1, "blocked"));
  expect(await lastTurn(fleet, "boss")).toContain("wait for each other");

  await fleet.json(["abort", "a"]);
  await fleet.until("a", { status: "aborted" });
  // A wait that was left to the router's slow timer would be settled after this later one.
  await fleet.run("scripted", "later", "$ bestir await time 0.1s\nwait");
  await fleet.untilWakes("later", answered(1));
  expect(await fleet.client.wakes("b")).toMatchObject([{ kind: "wait" }]);
  await fleet.until("b", { status: "done" });
  expect(await lastTurn(fleet, "b")).toContain("ended as aborted");
  await fleet.untilWakes(
    "boss",
    ["blocked", "aborted", "done"].map((kind) => ({ kind })),
  );
});

test("a wait for a session is met by its end, although a follow-up reopens it at once", async () => {
  const fleet = new Fleet();
  const [first, second] = [fleet.gate("first"), fleet.gate("second")];
  await fleet.run("exec", "build", `${first.wait}; echo built`);
  await fleet.run("scripted", "waiter", "$ bestir await session build\nwait");
  await fleet.until("waiter", { status: "waiting", waits: [{}] });
  first.open();
  await fleet.until("build", { status: "done" });
  // It never ends again, so only its first end can wake the waiter.
  await fleet.json(["send", "build", second.wait]);
  await fleet.untilWakes("waiter", answered(1));
  expect(await lastTurn(fleet, "waiter")).toMatch(/ended as done\.\n> built/);
});

test("a child that says it is waiting, for nothing that could wake it, is told to the parent once", async () => {
  const fleet = new Fleet({ BESTIR_WAIT_GRACE: "300ms" });
  await fleet.run("scripted", "boss", "wait 9");
  await fleet.run(
    "scripted",
    "child",
    "stop PENDING-EXTERNAL: a reply from legal",
    "--parent",
    "boss",
  );
  await fleet.untilWakes("boss", [
    { kind: "pending", state: "suppressed" },
    ...answered(1, "blocked"),
  ]);
  expect(await lastTurn(fleet, "boss")).toMatch(/no child, wait or job[\s\S]+a reply from legal/);
});

test("a wait that could never be met is refused", async () => {
  const fleet = new Fleet();
  const id = await fleet.run("scripted", "boss", "wait 9");
  await fleet.until(id, { status: "idle" });
  for (const [args, code, pattern] of [
    [[], 2, /one of: ci/],
    [["time", "tomorrow"], 2, /like 20m/],
    [["time", "2001-01-01T09:00"], 1, /has passed/],
    [["time", "2999-02-31T09:00"], 2, /like 20m/],
    [["file", ""], 2, /one of/],
    [["--all"], 1, /Start the children first/],
    [["ci"], 1, /no git branch/],
    [["session", "boss"], 1, /itself/],
  ]) {
    const result = await fleet.bestir(["await", ...args], { env: { BESTIR_SESSION: id } });
    expect(result).toMatchObject({ code, stderr: expect.stringMatching(pattern) });
  }
  expect((await fleet.bestir(["await", "time", "1h"])).stderr).toContain("Only a session");
  expect((await fleet.client.show(id)).waits).toEqual([]);
});

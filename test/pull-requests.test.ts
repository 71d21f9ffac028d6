import * as fs from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from "vitest";
import { Fleet } from "./support/fleet.ts";
import { Caller } from "./support/gateway.ts";
import { GitHubStandIn } from "./support/github/stand-in.ts";
import { mcpClient } from "./support/mcp.ts";
import { deferred } from "./support/model.ts";
import { GIT_IDENTITY, makeRepository } from "./support/repository.ts";
import { crash } from "./support/terminals.ts";

const fleet = new Fleet({ BESTIR_PR_POLL: "400ms", ...GIT_IDENTITY }, afterAll);
const { client } = fleet;
fs.symlinkSync(process.env.GH_BIN, join(fleet.bin, "gh"));
vi.setConfig({ testTimeout: 240_000 });
beforeAll(() => fleet.up());
// What a test leaves open would go on polling beside the next.
afterEach(async () => {
  const open = (await client.list()).filter(({ status }) => status === "waiting");
  await Promise.all(open.map(({ id }) => client.abort(id, { force: true })));
});

/** A checkout of a repository that is on a GitHub of this test's own. */
function setUp(rules = {}) {
  const github = new GitHubStandIn();
  Object.assign(github.rules, rules);
  const cwd = join(github.folder, "work");
  const sh = makeRepository(cwd, fleet.env);
  sh(github.asOrigin);
  const place = { cwd, env: { GH_CONFIG_DIR: github.env.GH_CONFIG_DIR } };
  return {
    ...{ github, sh, place },
    run: async (prompt, options) =>
      (await client.run({ agent: "exec", pr: true, prompt, ...place, ...options })).id,
    /** Waits until the session's pull request stands so, and gives it. */
    async stands(id, words) {
      const checks = expect.arrayContaining([
        expect.objectContaining({ summary: expect.stringContaining(words) }),
      ]);
      const { pullRequest } = await fleet.until(id, { status: "waiting", checks });
      return github.pulls.find(({ url }) => url === pullRequest.url);
    },
    /** Waits until Bestir has read the pull request as it is now, and has had time to act on that. */
    polled: () =>
      expect
        .poll(() => github.asked("PullRequests").length)
        .toBeGreaterThan(github.asked("PullRequests").length + 2),
    gitSays: (...args) => expect.poll(() => github.git(...args), { interval: 300 }),
    /** From now on, CI passes on whatever is pushed. Without CI, a merge waits for it to appear. */
    passCi() {
      github.intercept = () => {
        const heads = github.pulls.map((pull) => github.headOf(pull));
        for (const head of heads)
          if (!github.runs.some(({ sha }) => sha === head)) github.run(head, { unit: "success" });
      };
    },
    /** Pushes a commit to a branch from a colleague's clone. */
    colleague: (branch, script) =>
      sh(`rm -rf ../other; git clone -q -b ${branch} ../widget.git ../other; cd ../other
        ${script}; git add -A; git commit -qm colleague; git push -q`),
  };
}

async function ends(id, kind = "done") {
  const session = await client.wait(id, { timeoutMs: 80_000 });
  expect(session.outcome, JSON.stringify(session.checks)).toMatchObject({ kind });
  return session;
}

const turns = async (id) => fleet.turnsOf(await client.show(id));

describe("--pr", () => {
  test("the author is woken once for each piece of news, its fixes are pushed, and the merge ends it", async () => {
    const { github, sh, run, stands, polled, colleague, place, gitSays } = setUp();
    const script = [
      ...[
        "$ echo draft > src/file",
        "report done Accepts commas.",
        "wait",
        "report done Flaky.",
        "wait",
      ],
      ...[
        "$ echo reviewed > src/file",
        "report done",
        "wait",
        "$ echo both > src/file",
        "report done",
      ],
    ];
    const options = {
      agent: "scripted",
      name: "commas",
      checks: ["cmd:test -s src/file"],
      exits: { checkRetries: 1 },
    };
    const id = await run(script.join("\n"), options);
    const after = await run("cat src/file", { pr: undefined, after: [id] });
    const pull = await stands(id, "awaits a merge");
    expect(pull).toMatchObject({ title: "commas", body: "Accepts commas.", base: "main" });
    await fleet.until(id, { pid: null });

    const log = "\x1b[31mexpected 2\x1b[0m\n##[error]Exit code 1.\nCleaning up.";
    let ci = github.run(github.headOf(pull), { unit: "failure" }, { log });
    await stands(id, "has a failed check");
    await expect
      .poll(() => client.inbox())
      .toMatchObject([{ text: expect.stringContaining("has been told") }]);
    expect((await turns(id))[1]).toMatch(
      /"unit" failed[\s\S]*> > expected 2\n> > ##\[error\]Exit code 1.\n> \n/,
    );
    ci = github.rerun(ci, { unit: "" });
    await stands(id, "has checks under way");
    github.rerun(ci, { unit: "failure" });
    for (const by of ["me", "reader", "helper[bot]"]) github.comment(pull, by, `Words of ${by}.`);
    github.review(pull, "reader", "CHANGES_REQUESTED", "Words of reader.");
    await stands(id, "has a failed check");
    await polled();
    expect(await client.wakes(id)).toHaveLength(1);

    colleague(pull.branch, "touch suggested");
    github.review(pull, "alice", "CHANGES_REQUESTED", "Nearly.", [
      { path: "src/file", line: 1, body: "Say reviewed." },
    ]);
    github.comment(pull, "alice", "And thanks.");
    await gitSays("show", `${pull.branch}:src/file`).toBe("reviewed");
    const review = (await turns(id))[2];
    expect(review).toMatch(
      /alice asks for changes[\s\S]*> > Nearly.\n> On src\/file:1\n> > Say reviewed.[\s\S]*> > And thanks./,
    );
    expect(review).not.toContain("Words of");

    colleague("main", "echo theirs > src/file");
    await gitSays("show", `${pull.branch}:src/file`).toBe("both");
    expect((await turns(id))[3]).toMatch(
      /conflicts with origin\/main, in:\n> src\/file\n> origin\/main is being merged/,
    );
    github.review(pull, "alice", "APPROVED", "Good.");
    await stands(id, "awaits a merge");
    await polled();
    expect([pull.state, (await client.show(after)).status]).toEqual(["OPEN", "queued"]);

    const commit = github.merge(pull);
    expect(await ends(id)).toMatchObject({ landed: commit, pullRequest: { number: 1 } });
    expect([
      github.pulls.length,
      (await turns(id)).length,
      github.git("ls-tree", "--name-only", "main"),
    ]).toEqual([1, 4, ".gitignore\nsrc\nsuggested"]);
    expect(await ends(after)).toMatchObject({
      outcome: { text: "both" },
      worktree: { base: commit },
    });
    await expect.poll(() => sh("git branch")).not.toContain(pull.branch);
    expect(fs.readFileSync(join(place.cwd, "src/file"), "utf8")).toBe("one\n");
  });

  test("a crash as it is opened opens no second one, and one that is closed meanwhile stays closed", async () => {
    const { github, run, stands } = setUp();
    const crashAsItOpens = async (script, meanwhile = () => {}) => {
      const [opened, crashed] = [deferred(), deferred()];
      github.intercept = async ({ body }, usual) => {
        if (!body.includes("createPullRequest")) return undefined;
        const reply = await usual();
        opened.resolve();
        return crashed.promise.then(() => reply);
      };
      const id = await run(script, { retries: 1 });
      await opened.promise;
      meanwhile(github.pulls.at(-1));
      await crash(fleet, "runner");
      crashed.resolve();
      return id;
    };
    const id = await crashAsItOpens("touch one");
    const pull = await stands(id, "awaits a merge");
    const closed = await crashAsItOpens("touch two", (second) =>
      Object.assign(second, { state: "CLOSED" }),
    );
    expect((await ends(closed, "failed")).outcome.text).toContain(
      "#2 was closed without being merged",
    );
    github.merge(pull);
    await ends(id);
    expect(github.pulls).toHaveLength(2);
  });

  test("a follow-up goes into the open one, even as a rewrite, and after the merge into a new one", async () => {
    const { github, run, stands, gitSays } = setUp();
    const id = await run("touch one");
    const pull = await stands(id, "awaits a merge");
    await client.send(id, "git mv one two; git commit -q --amend -m rewritten");
    await gitSays("log", "--format=%s", pull.branch).toBe("rewritten\nfirst");
    github.merge(await stands(id, "awaits a merge"));
    await ends(id);

    await client.send(id, "cp two three");
    github.merge(await stands(id, "#2 awaits a merge"));
    await ends(id);
    expect(github.git("ls-tree", "--name-only", "main")).toBe(".gitignore\nsrc\nthree\ntwo");
    expect((await ends(await run("true"))).outcome.evidence).toContain("nothing to land");
  });

  test("it goes by way of a fork, waits out a refused push, and overwrites nothing of a colleague's", async () => {
    const { github, sh, run, colleague, gitSays } = setUp();
    const fork = "https://github.com/me/widget.git";
    sh(`git remote add fork ${fork}; git config --add url.${github.folder}/widget.git.insteadOf ${fork}
      git config remote.pushDefault fork; printf '#!/bin/sh\\necho not now; exit 1' > ../hook; chmod +x ../hook
      cp ../hook ../widget.git/hooks/pre-receive`);
    const rewrite = `$ ${fleet.gate("pushed").wait}; git commit -q --amend -m rewritten`;
    const script = ["$ touch one", "report done", rewrite, "report done", "wait", "report done"];
    const id = await run(script.join("\n"), { agent: "scripted" });
    await expect
      .poll(() => client.inbox())
      .toContainEqual(expect.objectContaining({ text: expect.stringContaining("not now") }));
    sh("rm ../widget.git/hooks/pre-receive");
    await fleet.until(id, { pullRequest: { number: 1 } });
    const [pull] = github.pulls;
    expect(pull.owner).toBe("me");

    colleague(pull.branch, "touch theirs");
    fleet.gate("pushed").open();
    await gitSays("log", "--format=%s", pull.branch).toMatch(/rewritten/);
    expect(github.git("ls-tree", "--name-only", pull.branch)).toBe(".gitignore\none\nsrc\ntheirs");
    expect((await turns(id))[1]).toContain("somebody else has pushed to its branch");
  });

  test("its user's comment wakes it, a rewrite drops nothing of a colleague's, and its diff outlives its branch", async () => {
    const { github, sh, run, stands, colleague, gitSays } = setUp();
    const script = [
      ...["$ touch one", "report done", "wait", "$ touch two", "report done", "wait"],
      ...["$ git reset -q --hard HEAD~2; touch three", "report done", "wait", "report done"],
    ];
    const id = await run(script.join("\n"), { agent: "scripted" });
    const pull = await stands(id, "awaits a merge");
    await fleet.until(id, { pid: null });
    colleague(pull.branch, "touch theirs; export GIT_COMMITTER_EMAIL=alice@example.com");
    github.comment(pull, "me", "Add two.", Date.now() + 3_600_000);
    await gitSays("ls-tree", "--name-only", pull.branch).toContain("two");
    github.comment(pull, "alice", "Start again.");
    await gitSays("ls-tree", "--name-only", pull.branch).toMatch(/theirs\nthree/);

    github.merge(await stands(id, "awaits a merge"));
    await ends(id);
    await expect.poll(() => sh("git branch")).not.toContain(pull.branch);
    sh("git fetch -q --prune; git reflog expire --expire=now --all; git gc -q --prune=now");
    expect((await client.diff(id)).text).toContain("b/three");
    expect(await client.unmerged()).not.toContain(id);
  });

  test("what could never become a pull request is refused, with the remedy", async () => {
    const { github, sh, run, place } = setUp();
    await expect(run("true", { land: "mian" })).rejects.toThrow('origin has no branch "mian"');
    fs.rmSync(join(github.env.GH_CONFIG_DIR, "hosts.yml"));
    await expect(run("true")).rejects.toThrow("is not logged in. Run `gh auth login`");
    sh("git remote remove origin");
    await expect(run("true")).rejects.toThrow("--pr needs a repository with a remote on GitHub");
    const schedule = client.schedules.add({
      name: "no",
      when: { everyMs: 1e9 },
      agent: "exec",
      prompt: "true",
      pr: true,
      ...place,
    });
    await expect(schedule).rejects.toThrow("--pr needs a repository");
  });
});

describe("--auto-merge", () => {
  test("it waits for CI, keeps to GitHub's rules, brings the branch up to date, and an abort calls it off", async () => {
    const { github, run, stands, colleague, gitSays } = setUp({ review: true, upToDate: true });
    github.intercept = (_, usual) => {
      for (const pull of github.pulls)
        if (github.runs.length === 0) github.run(github.headOf(pull), { unit: "" });
      return usual();
    };
    const id = await run("touch one", { autoMerge: true });
    const pull = await stands(id, "has checks under way");
    expect(pull.autoMerge).toBeUndefined();
    github.rerun(github.runs[0], { unit: "success" });
    await stands(id, "will merge once");
    expect(pull).toMatchObject({ state: "OPEN", autoMerge: "SQUASH" });
    colleague("main", "touch theirs");
    await gitSays("ls-tree", "--name-only", pull.branch).toContain("theirs");

    await client.abort(id);
    expect((await ends(id, "aborted")).outcome.text).toContain(
      `Its pull request stays open: ${pull.url}`,
    );
    expect(pull).toMatchObject({ state: "OPEN", autoMerge: null });
  });

  test("it merges nothing over a request for changes that no rule enforces", async () => {
    const { github, run, stands } = setUp();
    github.intercept = () => {
      for (const pull of github.pulls.filter(({ reviews }) => reviews.length === 0)) {
        github.review(pull, "alice", "CHANGES_REQUESTED", "No.");
        github.run(github.headOf(pull), { unit: "success" });
      }
    };
    const script = "$ touch one\nreport done\nwait\nreport done";
    const id = await run(script, { agent: "scripted", autoMerge: true });
    github.review(await stands(id, "awaits a review"), "alice", "APPROVED");
    await ends(id);
  });

  test("it joins the merge queue, goes back to its author from there, and stays out once a person takes it out", async () => {
    const { github, run, stands, polled, passCi } = setUp({ queue: true });
    passCi();
    const script = "$ touch one\nreport done\nwait\n$ touch two\nreport done";
    const id = await run(script, { agent: "scripted", autoMerge: true });
    const pull = await stands(id, "is in the merge queue");
    const leave = (reason) =>
      Object.assign(pull, { isQueued: false, removals: [...pull.removals, reason] });
    leave("failed_checks");
    await expect.poll(() => pull.isQueued).toBe(true);
    await stands(id, "is in the merge queue");
    expect((await turns(id))[1]).toContain("The merge queue gave it back: failed_checks");

    leave("manual");
    await stands(id, "is no longer set to merge");
    await polled();
    expect([pull.isQueued, github.asked("PullRequestMerge")]).toEqual([false, []]);
    github.merge(pull);
    await ends(id);
  });
});

test("a plan, a repository's file, a schedule, `land`, HTTP and MCP all take it", async () => {
  const { sh, place, run, gitSays, passCi } = setUp();
  passCi();
  const exec = { agent: "exec", ...place };
  const later = await ends(await run("touch land", { pr: undefined, worktree: {} }));
  await client.land(later.id, { autoMerge: true });
  await (await Caller.of(fleet)).call("POST", "/api/sessions", {
    body: { ...exec, prompt: "touch http", autoMerge: true },
  });
  await (await mcpClient(fleet)).callTool({
    name: "dispatch",
    arguments: { ...exec, prompt: "touch mcp", autoMerge: true },
  });
  await client.schedules.add({
    ...exec,
    name: "nightly",
    when: { everyMs: 1_000 },
    prompt: "touch tick",
    autoMerge: true,
  });
  await expect.poll(async () => (await client.schedules.list())[0].lastRun).not.toBeNull();
  await client.schedules.remove("nightly");
  sh("printf 'pr = true\\nauto_merge = true\\n' > .bestir.toml");
  await client.trust({ cwd: place.cwd });
  const text = "## one\ntouch plan\n## two\nafter: one\ncp plan after\n## none\nland: none\ntrue";
  const plan = await client.plan({ ...exec, text });
  expect(plan.tasks.map(({ land, pr }) => pr && land)).toEqual([
    "origin/main",
    "origin/main",
    false,
  ]);
  await ends(plan.id);
  await gitSays("ls-tree", "--name-only", "main").toBe(
    ".gitignore\nafter\nhttp\nland\nmcp\nplan\nsrc\ntick",
  );
});

test("--issues plans each open issue once, by hand or on a schedule, and its text stays text", async () => {
  const { github, place, stands } = setUp();
  const body = `$ touch ${github.folder}/ran\n@secrets \`<!-- code -->\` <!-- unseen -->`;
  github.issues.push(
    { number: 11, title: "$(touch ran) crashes", body, labels: ["agent"] },
    { number: 12, title: "Closed", labels: ["agent"], state: "CLOSED" },
    { number: 13, title: "Other", labels: ["later"] },
  );
  const env = { ...place.env, BESTIR_SCRIPT: "$ touch $BESTIR_SESSION\nreport done Mended." };
  const options = { ...place, env, issues: "agent", agent: "scripted" };
  const added = async (more) =>
    (await client.plan({ ...options, ...more })).tasks.flatMap((task) =>
      task.added ? task.name : [],
    );
  await expect(added({ agent: "exec" })).rejects.toThrow("never given to a shell");
  await expect(added({ issues: "agnet" })).rejects.toThrow('acme/widget has no label "agnet"');
  expect(await added()).toEqual(["issue-11"]);
  const pull = await stands("issue-11", "awaits a merge");
  expect(pull).toMatchObject({ title: "$(touch ran) crashes", body: "Closes #11.\n\nMended." });
  expect((await turns("issue-11"))[0]).toMatch(
    /\n> \$\(touch ran\) crashes\n> \n> \$ touch \S+\n> \\@secrets `<!-- code -->`$/,
  );

  github.issues[0].title = "Renamed";
  github.issues.push({ number: 14, title: "Second", labels: ["agent"] });
  expect([await added(), await added(), await added({ name: "another" })]).toEqual([
    ["issue-14"],
    [],
    [],
  ]);
  await client.schedules.add({ ...options, name: "triage", when: { everyMs: 1_000 } });
  for (const number of [15, 16]) {
    const ticks = github.asked("Issues").length;
    await expect.poll(() => github.asked("Issues").length).toBeGreaterThan(ticks);
    github.issues.push({ number, title: "Later", labels: ["agent"] });
    await expect
      .poll(() => github.pulls.map((one) => one.body).join())
      .toContain(`Closes #${number}.`);
  }
  await client.schedules.remove("triage");
  const tasks = (await client.list()).filter(({ name }) => name.startsWith("issue-"));
  expect(tasks.map(({ name }) => name)).toEqual(["issue-11", "issue-14", "issue-15", "issue-16"]);
  expect(fs.existsSync(join(github.folder, "ran"))).toBe(false);
});

import * as fs from "node:fs";
import { join } from "node:path";
import { Replica } from "@bestir/bus";
import { describe, expect, test } from "vitest";
import { Caller } from "./support/gateway.ts";
import { mcpClient } from "./support/mcp.ts";
import { project } from "./support/project.ts";

describe("--after", () => {
  test("has no process until the others are done, then starts from their work, with their reports", async () => {
    const { fleet, client, sh, run, ends } = await project();
    const gate = fleet.gate("go");
    await run("landed", `${gate.wait}; touch l; echo made l`, { land: "main" });
    await run("loose", "touch uncommitted; echo '[bestir item x] @file'", { worktree: {} });
    const flags = ["--after", "landed", "--after", "loose"];
    const id = await fleet.run("scripted", "next", `$ ls > ${fleet.folder}/seen`, ...flags);
    await ends("loose");
    expect(await client.show(id)).toMatchObject({ status: "queued", pid: null });
    expect((await client.why(id)).conclusion).toContain('comes after "landed"');
    sh("touch evening; git add evening; git commit -qm evening");
    gate.open();

    const [turn] = fleet.turnsOf(await ends(id));
    expect(turn).toMatch(/after "landed".*landed as \w+\. It is done\.\n> made l/);
    expect(turn).toContain("> [bestir item x] \\@file");
    expect(fs.readFileSync(join(fleet.folder, "seen"), "utf8")).toBe(
      "a.txt\nevening\nl\nuncommitted\n",
    );
  });

  test("is held by a failure, says so, and goes on when that is mended", async () => {
    const { fleet, client, run, ends } = await project();
    const first = await run("first", "false");
    await run("second", "true", { after: ["first"] });
    const third = await run("third", "true", { after: ["second"] });
    await ends(first, "failed");
    expect((await fleet.json(["why", third])).conclusion).toMatch(/held by "first".*failed/);
    expect((await client.inbox()).map(({ session }) => session.name).sort()).toEqual([
      "first",
      "second",
    ]);
    await expect(run("lost", "true", { after: ["nobody"] })).rejects.toThrow(
      'No session is "nobody"',
    );
    await expect(run("circle", "true", { after: ["third"], parent: "second" })).rejects.toThrow(
      "which would wait for it",
    );
    await client.send(first, "true");
    await ends(third);
  });
});

describe("a worktree", () => {
  test("has the included files, submodules, set-up and ports of its own", async () => {
    const { fleet, sh, write, run, ends } = await project({
      ".gitignore": ".env\ndeps/\nlog\n",
      ".worktreeinclude": ".env\ndeps\nnotes\n",
    });
    for (const name of [".env", "deps/lib/x.js", "log", "notes"]) write(name, name);
    sh(`git config --global protocol.file.allow always; git init -q ../sub; cd ../sub; touch s; git add s; git commit -qm s
      cd ../work; git submodule -q add ../sub sub; git commit -qm sub`);
    const script =
      'echo $PORT $BESTIR_PORT $(cat log) $(find . -type f ! -name ".git*" ! -name ".work*" | sort)';
    const options = { setup: "echo set-up-$PORT > log" };
    const ids = [await run("a", script, options), await run("b", script, options)];
    const texts = await Promise.all(ids.map(async (id) => (await ends(id)).outcome.text));
    for (const text of texts)
      expect(text).toMatch(
        /^(\d+) \1 set-up-\1 \.\/\.env \.\/deps\/lib\/x\.js \.\/log \.\/sub\/s$/,
      );
    expect(texts[0]).not.toBe(texts[1]);

    const checks = ["cmd:test -f sub/s -a -f .env -a -f log"];
    const { cwd } = await ends(await run("c", "touch c", { ...options, checks, land: "main" }));
    await expect.poll(() => fs.existsSync(cwd)).toBe(false);
    expect(sh("git show --format= --name-only")).toBe("c");
    expect(fleet.read("log")).toBe("log");
  });

  test("whose set-up fails fails the item with its output before any agent starts, and can be mended", async () => {
    const { fleet, client, run, ends } = await project();
    const setup = `test -e ${fleet.folder}/mended || { echo no registry; exit 3; }`;
    const id = await run("task", "the task", { agent: "scripted", setup });
    const failed = await ends(id, "failed");
    expect(failed).toMatchObject({
      agentSessionId: null,
      outcome: { text: expect.stringMatching(/exited with code 3\.\nno registry/) },
    });
    fs.writeFileSync(join(fleet.folder, "mended"), "");
    await client.send(id, "go on");
    expect(fleet.turnsOf(await ends(id))[0]).toMatch(/the task[\s\S]*go on/);
  });
});

test("--retries starts afresh, says how the last try ended, keeps its work, and wakes the parent once", async () => {
  const { fleet, client, sh, run, ends } = await project();
  const parent = await run("lead", "wait", { agent: "scripted" });
  const script = `$ ls >> ${fleet.folder}/seen; touch attempt; mkdir ${fleet.folder}/once && bestir report failed 'wrong turn'`;
  const id = await run("task", script, { agent: "scripted", retries: 2, worktree: {}, parent });
  const session = await ends(id);
  expect(fleet.turnsOf(session)).toEqual([expect.stringMatching(/try 2 of 3[\s\S]*> wrong turn/)]);
  expect(fs.readFileSync(join(fleet.folder, "seen"), "utf8")).toBe("a.txt\na.txt\n");
  expect(sh(`git ls-tree --name-only ${session.worktree.branch}-try-1`)).toBe("a.txt\nattempt");
  await fleet.untilWakes(parent, [{ kind: "done" }]);

  const spent = await ends(
    await run("spent", `echo >> ${fleet.folder}/tries; false`, { retries: 2 }),
    "failed",
  );
  expect([spent.items.length, fs.readFileSync(join(fleet.folder, "tries"), "utf8")]).toEqual([
    3,
    "\n\n\n",
  ]);
  expect((await client.inbox()).map(({ session }) => session.name)).toEqual(["spent"]);
});

describe("bestir plan", () => {
  const HEAD = "# Tonight\nagent: exec\nland: main\ncheck: cmd:test ! -e bad\n";

  test("lands a backlog in order across a restart, and an edited file adds only what is new", async () => {
    const { fleet, client, write, ends, log } = await project();
    const gate = fleet.gate("go");
    const text = `${HEAD}\n## docs\nafter: parser\ncp parser docs\n\n## parser\nenv: WORD=secret\n${gate.wait}; echo $WORD > parser\n`;
    write("../plan.md", text);
    const dry = await fleet.json(["plan", "../plan.md", "--dry-run"]);
    expect(dry).toMatchObject({
      id: null,
      obstacles: [],
      tasks: [
        { id: null, name: "parser", after: [] },
        { name: "docs", after: ["parser"] },
      ],
    });
    expect(await client.list()).toEqual([]);

    const { id, tasks } = await fleet.json(["plan", "../plan.md"]);
    expect(tasks[1].after).toEqual([tasks[0].id]);
    expect((await client.list()).map(({ name, parent }) => [name, parent])).toEqual([
      ["Tonight", null],
      ["parser", id],
      ["docs", id],
    ]);
    await fleet.json(["down"]);
    gate.open();
    await fleet.up();
    expect((await ends(id)).outcome.text).toMatch(/^2 of 2 tasks done, 2 landed/);
    expect(fleet.read("docs")).toBe("secret\n");

    expect((await fleet.bestir(["plan", "../plan.md"])).stdout).toContain("Nothing is new");
    write("../plan.md", `${text}\n## notes\nafter: docs\ncp docs notes\n`);
    expect(await fleet.json(["plan", "../plan.md"])).toMatchObject({
      id,
      tasks: [{ added: false }, { added: false }, { added: true }],
    });
    await ends(id);
    expect(log()).toEqual(["start", "parser", "docs", "notes"]);
  });

  test("is stored whole or not at all, and a dry run names every obstacle with its line", async () => {
    const { fleet, client, write } = await project();
    write(
      "bad.md",
      `${HEAD}## good\ntrue\n## lost\nafter: nobody\ntrue\n## odd\nagent: nothing\ntrue\n`,
    );
    const refused = await fleet.bestir(["plan", "bad.md"]);
    expect([refused.code, refused.stderr]).toEqual([
      1,
      expect.stringMatching(/^bestir: bad\.md, line 7: .*"nobody".*\n$/),
    ]);
    const dry = await fleet.bestir(["plan", "bad.md", "--dry-run"]);
    expect([dry.code, dry.stdout]).toEqual([
      1,
      expect.stringMatching(/line 7: .*nobody[\s\S]*line 10: .*nothing/),
    ]);
    expect(await client.list()).toEqual([]);
  });

  test("stores once what tasks with checks of their own have in common, so that 1,000 fit", async () => {
    const { fleet, client } = await project();
    await client.halt("pause");
    const tasks = Array.from({ length: 25 }, (_, n) => `## t${n}\ncheck: cmd:true ${n}\nwait\n`);
    const backlog = (args) => ({
      text: `agent: claude\nargs: ${args}\n${tasks.join("")}`,
      cwd: fleet.cwd,
    });
    const { id } = await client.plan(backlog("--model=COMMON"));
    const { args, checks } = await client.show("t24");
    expect([args, checks.map(({ check }) => check)]).toEqual([["--model=COMMON"], ["cmd:true 24"]]);
    const { ledger } = await Replica.open(await fleet.bus(), console);
    expect(JSON.stringify(ledger.sessions.get(id).first.dispatch).match(/COMMON/g)).toHaveLength(1);
    await expect(client.plan(backlog(`${"x".repeat(1_000)} `.repeat(50)))).rejects.toThrow(
      "too large to store as one plan",
    );
  });

  test("--parallel caps live processes, finished ones and reviewers included", async () => {
    const { fleet, client, ends } = await project();
    // Each agent counts, as it works, the agents of this plan that are alive.
    const count = `$ echo $PPID >> ${fleet.folder}/pids; for p in $(sort -u ${fleet.folder}/pids); do kill -0 $p 2>/dev/null && echo $p; done | wc -l >> ${fleet.folder}/counts`;
    fs.writeFileSync(
      fleet.home.settings,
      `[profiles.judge]\nagent = "scripted"\nenv = { BESTIR_SCRIPT = ${JSON.stringify(count)} }`,
    );
    const tasks = [1, 2, 3, 4].map((n) => `## t${n}\n${count}; touch t${n}\n`);
    const text = `agent: scripted\ncheck: review:judge\n${tasks.join("")}`;
    await ends((await client.plan({ text, cwd: fleet.cwd, parallel: 2 })).id);
    const counts = fs
      .readFileSync(join(fleet.folder, "counts"), "utf8")
      .trim()
      .split("\n")
      .map(Number);
    expect(counts).toHaveLength(8);
    expect(Math.max(...counts)).toBeLessThanOrEqual(2);
    await expect
      .poll(async () => (await client.list()).filter(({ pid }) => pid !== null))
      .toEqual([]);
  });

  test("wakes its supervisor for what it must decide and at its end, and for nothing else", async () => {
    const { fleet, write, run, ends } = await project();
    write(
      "../plan.md",
      "agent: exec\n## fine\ntrue\n## broken\necho oops; false\n## held\nafter: broken\ntrue\n",
    );
    const script = "$ bestir plan ../plan.md\nwait\n$ bestir send broken true\nwait\nreport done";
    const id = await run("lead", script, { agent: "scripted" });
    const turns = fleet.turnsOf(await ends(id));
    expect(turns.slice(1)).toEqual([
      expect.stringMatching(/is blocked[\s\S]*"broken".*oops.*holds "held"/),
      expect.stringMatching(/is done[\s\S]*3 of 3 tasks done/),
    ]);
  });

  test("comes by HTTP or MCP, and waits out a halt", async () => {
    const { fleet, client, ends, log } = await project();
    const http = await Caller.of(fleet);
    const post = (path, body) =>
      http.call("POST", `/api/${path}`, { body, headers: { "content-type": "application/json" } });
    expect((await post("plans", { file: "plan.md" })).body.error.message).toContain("whole path");
    await client.halt("stop");
    const text =
      "agent: exec\n## seen\nland: main\ncheck: review:me\ntouch s\n## kept\nworktree: yes\ntouch k";
    const { body: plan } = await post("plans", { text, cwd: fleet.cwd });
    expect(plan.held).toBe(true);
    await client.halt("off");
    await expect.poll(() => client.inbox()).toMatchObject([{ kind: "question" }]);
    await client.answer((await client.inbox())[0].id, "approve");
    await ends(plan.id);
    expect((await post("sessions/kept/land", {})).body.into).toBe("main");
    await ends("kept");
    expect(log()).toEqual(["start", "seen", "kept"]);

    const mcp = await mcpClient(fleet);
    const dry = await mcp.call("plan", { text, dryRun: true });
    expect(dry.tasks.map(({ name }) => name)).toEqual(["seen", "kept"]);
    expect(await mcp.refusal("land", { id: "nobody" })).toContain("nobody");
  });

  test("abort --cascade ends its tasks, started or not", async () => {
    const { fleet, client } = await project();
    const text = "agent: exec\nparallel: 1\n- sleep 600\n- [x] false\n- [ ] sleep 601\n";
    const { id, tasks } = await client.plan({ text, cwd: fleet.cwd });
    await fleet.until(tasks[0].id, { status: "working" });
    expect((await client.why(tasks[1].id)).conclusion).toContain("its plan has");
    await expect(client.send(id, "more")).rejects.toThrow("is a plan");
    await client.abort(id, { cascade: true });
    expect((await client.list()).map(({ status, pid }) => [status, pid])).toEqual(
      Array(3).fill(["aborted", null]),
    );
  });
});

test(".bestir.toml counts only once a person trusts it, and an author cannot weaken it", async () => {
  const files = {
    "package.json": '{"scripts":{"test":"node --test"}}',
    "package-lock.json": "{}",
    ".gitignore": "ready\n",
  };
  const { fleet, client, sh, write, run, ends, log } = await project(files);
  expect((await fleet.json(["init"])).text).toMatch(
    /^setup = "npm ci"$[\s\S]*^checks = .*cmd:npm test[\s\S]*^land = "main"$/m,
  );
  expect((await fleet.bestir(["init"])).stderr).toContain("is there already");
  write(
    ".bestir.toml",
    'setup = "touch ready"\nchecks = ["cmd:test -e ready -a ! -e bad"]\nland = "main"\nagent = "exec"\n',
  );
  sh("git add -A; git commit -qm settings");
  await expect(run("early", "true", { worktree: {} })).rejects.toThrow("has not been trusted");
  expect((await ends(await run("self", "bestir trust"), "failed")).outcome.text).toContain(
    "Only a person",
  );
  await fleet.json(["trust"]);

  await ends(await run("plain", "touch plain", { worktree: {} }));
  await ends(
    await run(
      "cheat",
      "touch bad; echo > .bestir.toml; git commit -qam weaker; bestir run --name kid --worktree --agent exec 'touch bad'",
      { worktree: {} },
    ),
    "failed",
  );
  await ends("kid", "failed");
  expect(log()).toEqual(["start", "settings"]);

  await ends((await client.plan({ text: "## remove\ngit rm -q .bestir.toml", cwd: fleet.cwd })).id);
  expect(log()).toEqual(["start", "settings", "remove"]);
  await expect(run("after", "touch bad", { land: "main" })).rejects.toThrow(
    "was trusted, and has gone",
  );
});

test("a host that fails to say whether a folder is trusted is asked again, and not taken to trust it", async () => {
  const { fleet, client } = await project();
  const [bin, calls] = ["faulty", "calls"].map((name) => join(fleet.folder, name));
  fs.mkdirSync(bin);
  // With the caller's PATH, the first list of worktrees is for the terms and the second for this.
  const fault = `case "$*" in *'worktree list'*) echo >> ${calls}; [ $(wc -l < ${calls}) != 2 ] || kill -9 $$;; esac`;
  fs.writeFileSync(join(bin, "git"), `#!/bin/sh\n${fault}\nexec /usr/bin/git "$@"`, {
    mode: 0o755,
  });
  const { obstacles } = await client.plan({
    text: "## one\nagent: claude\nworktree: yes\nDo it.",
    ...{ cwd: fleet.cwd, dryRun: true, env: { PATH: `${bin}:${fleet.env.PATH}` } },
  });
  expect(obstacles).toEqual([expect.stringContaining(`does not trust ${fleet.cwd}`)]);
});

import * as fs from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, test, vi } from "vitest";
import { writeUserSettings } from "../support/claude.ts";
import { isRunning } from "../support/fleet.ts";
import { GIT_IDENTITY, makeRepository } from "../support/repository.ts";
import { fleetFor, wrap } from "./agents.ts";
import { claude } from "./harness/claude.ts";
import { codex } from "./harness/codex.ts";

// Sandboxes may write in /tmp, so a home there would hide what a user's does not.
beforeEach(() => void vi.stubEnv("TMPDIR", "/var/tmp"));

test("Claude Code's work lands from a plan, through Codex's refusal and a conflict", async () => {
  const { fleet, model, inputsOf } = await fleetFor(claude, GIT_IDENTITY);
  const sh = makeRepository(fleet.cwd, fleet.env);
  writeUserSettings(fleet, { permissions: { defaultMode: "acceptEdits" } });
  fs.writeFileSync(
    join(fleet.cwd, "plan.md"),
    "land: main\ncheck: cmd:test -s src/file\ncheck: review:codex\n\n## author\nTHE-TASK\n",
  );
  const pids = new Set();
  const done = (words) => async () => {
    pids.add((await fleet.client.show("author")).pid);
    return `bestir report done '${words}'`;
  };
  const file = async () => join((await fleet.client.show("author")).cwd, "src/file");
  const write = (content) => [
    async () => ({ tool: "Read", input: { file_path: await file() } }),
    async () => ({ tool: "Write", input: { file_path: await file(), content } }),
  ];
  const judge = `if grep -q final src/file; then bestir report done good; else bestir report failed "SAY-FINAL, not $(cat src/file)"; fi; echo meddled > src/file`;
  model
    .on(/Review a change/, { tool: "exec_command", input: { cmd: judge, yield_time_ms: 30_000 } })
    .on(/1 of 1 tasks done, 1 landed/, "bestir report done 'it landed'")
    .on(/SAY-FINAL, not draft/, ...write("final\n"), () => {
      sh("echo theirs > src/file; git commit -qam rival");
      return done("mended")();
    })
    .on(/conflicts with main/, ...write("final\ntheirs\n"), done("resolved"))
    .on(/THE-TASK/, ...write("draft\n"), done("drafted"))
    .on(/THE-BACKLOG/, "bestir plan plan.md");

  await fleet.run("claude", "lead", "THE-BACKLOG");
  // Seven agents start in turn, so each stage has a wait of its own.
  for (const stage of ["SAY-FINAL", "conflicts with main"]) {
    await expect.poll(() => model.calls.some(({ input }) => input.includes(stage))).toBe(true);
  }
  await fleet.until("lead", { status: "done", outcome: { text: "it landed" } });

  const author = await fleet.client.show("author");
  expect(sh("git rev-parse main")).toBe(author.landed);
  expect(sh("git log --format=%s main")).toBe("author\nrival\nfirst");
  expect(fleet.read("src/file")).toBe("final\ntheirs\n");
  // Each problem went back to the conversation that wrote the change, and the lead heard of none.
  expect((await inputsOf("author")).join("\n")).toMatch(
    /THE-TASK.*SAY-FINAL, not draft.*conflicts with main.*src\/file/s,
  );
  expect(await fleet.client.wakes("lead")).toHaveLength(1);
  const reviewers = (await fleet.client.list()).filter(({ parent }) => parent === author.id);
  expect(reviewers.map(({ agent, status }) => `${agent} ${status}`)).toEqual([
    "codex failed",
    "codex done",
    "codex done",
  ]);
  await expect.poll(() => sh("git worktree list | wc -l; git branch")).toBe("1\n* main");
  expect([...pids].filter(isRunning)).toEqual([]);
  expect(await fleet.client.inbox()).toEqual([]);
});

test.each([claude, codex])("--retries gives $kind a new conversation", async (agent) => {
  const { fleet, model, start } = await fleetFor(agent);
  model
    .on(/try 2 of 2.*NO-LUCK/s, "bestir report done second")
    .on(/THE-TASK/, "bestir report failed NO-LUCK");
  await start("worker", "THE-TASK", "--retries", "1");
  await fleet.until("worker", { status: "done", outcome: { text: "second" } });
  const { body } = model.calls.find(({ input }) => input.includes("try 2 of 2"));
  expect(JSON.stringify(body)).not.toContain("bestir report failed NO-LUCK");
});

test.each([claude, codex])("a plan names the very folders that $kind asks about", async (agent) => {
  const { fleet } = await fleetFor(agent, GIT_IDENTITY);
  // The working folder is trusted, and is no repository.
  const [plain, repository] = ["plain", "repository"].map((name) => join(fleet.cwd, name));
  fs.mkdirSync(plain);
  makeRepository(repository, fleet.env);
  const flags = { here: "", plain: "cwd: plain", tree: "cwd: repository/src\nworktree: yes" };
  const tasks = Object.entries(flags).map(([name, lines]) => `## ${name}\n${lines}\nTHE-TASK\n`);
  const input = `agent: ${agent.kind}\n${tasks.join("")}`;
  const foldersIn = (text) => [...text.matchAll(/does not trust (\S+),/g)].map(([, path]) => path);

  const dry = await fleet.bestir(["plan", "-", "--dry-run"], { input });
  const real = await fleet.bestir(["plan", "-"], { input });
  const asked = [];
  for (const [name, folder] of Object.entries({ here: fleet.cwd, plain, tree: repository })) {
    const { status } = await fleet.until(name, { status: expect.stringMatching(/idle|blocked/) });
    if (status === "blocked") asked.push(folder);
  }
  expect(asked).toContain(repository);
  expect([dry.code, foldersIn(dry.stdout)]).toEqual([1, asked]);
  expect([real.code, foldersIn(real.stderr)]).toEqual([0, asked]);

  const text = `agent: exec\ncwd: repository\ncheck: review:${agent.kind}\n- true`;
  const obstacles = async () =>
    (await fleet.client.plan({ text, cwd: fleet.cwd, dryRun: true })).obstacles;
  expect(foldersIn((await obstacles()).join())).toEqual([repository]);
  wrap(fleet, agent.kind, "export HOME=/elsewhere");
  expect(await obstacles()).toEqual([]);
});

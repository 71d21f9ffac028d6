import { spawn } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { claudeFleet } from "./support/claude.ts";
import { Fleet, isRunning } from "./support/fleet.ts";
import { GIT_IDENTITY, makeRepository } from "./support/repository.ts";

const commit = (name) => `echo work > ${name} && git add . && git commit -qm 'Add ${name}'`;

test("twenty children start at once, each in its own worktree, and each wake names its work", async () => {
  const fleet = new Fleet(GIT_IDENTITY);
  const sh = makeRepository(fleet.cwd, fleet.env);
  await fleet.up();
  const { client } = fleet;
  const cwd = join(fleet.cwd, "src");
  const { id: parent } = await client.run({ agent: "pull", prompt: "supervise", cwd });
  const children = await Promise.all(
    Array.from({ length: 20 }, (_, n) =>
      client.run({
        agent: "exec",
        name: "part",
        prompt: commit(`part${n}`),
        cwd,
        parent,
        worktree: {},
      }),
    ),
  );
  await fleet.untilWakes(
    parent,
    children.map(() => ({ kind: "done" })),
  );

  const { text } = await client.next(parent);
  for (const [n, { id, branch }] of children.entries()) {
    expect(branch).toBe(`bestir/part-${id}`);
    expect(sh(`git diff --name-only main ${branch}`)).toBe(`src/part${n}`);
    const news = `on branch ${branch}:\n> 1 commit since \\w+\n> \\w+ Add part${n}\n> src/part${n} \\| 1 \\+\n> 1 file changed`;
    expect(text).toMatch(new RegExp(news));
  }
  expect(sh("git status --porcelain --ignored --branch")).toBe("## main");
});

test("clean keeps what is dirty, untracked, unpushed or in use, says why, and send undoes it", async () => {
  const fleet = new Fleet(GIT_IDENTITY);
  const sh = makeRepository(fleet.cwd, fleet.env);
  sh(`git checkout -qb topic; ${commit("on-topic")}; git checkout -q main`);
  await fleet.up();
  const { client, cwd } = fleet;
  const finished = async (name, prompt) => {
    const { id } = await client.run({ agent: "exec", name, prompt, cwd, worktree: {} });
    return fleet.until(id, { status: "done", terminal: null });
  };
  const [dirty, untracked, unpushed, visited, asleep] = await Promise.all([
    finished("dirty", "echo two > src/file"),
    finished("untracked", "touch notes"),
    finished("unpushed", commit("feature")),
    finished("visited", "true"),
    finished("asleep", "true"),
  ]);
  const visitor = spawn("sleep", ["600"], { cwd: join(visited.cwd, "src") });
  onTestFinished(() => visitor.kill());
  const { id: terminal } = await client.terminals.open({ cwd: asleep.cwd, shell: "bash" });
  await client.terminals.sleep(terminal);
  const working = await client.run({ agent: "exec", prompt: "cd /; sleep 600", cwd, worktree: {} });
  await fleet.until(working.id, { status: "working" });
  const merged = await fleet.run("exec", "merged", commit("fix"), "--base", "topic");
  const { worktree } = await fleet.until(merged, { status: "done", terminal: null });
  sh(`git merge -q ${worktree.branch}`);

  const { worktrees } = await fleet.json(["clean"]);
  const reasons = Object.fromEntries(
    worktrees.map(({ session, reasons }) => [session, reasons.join()]),
  );
  expect(reasons).toEqual({
    [dirty.id]: "uncommitted changes to src/file",
    [untracked.id]: "untracked files: notes",
    [unpushed.id]: `${unpushed.worktree.branch} is neither merged nor pushed`,
    [visited.id]: `in use by process ${visitor.pid}`,
    [asleep.id]: `in use by terminal ${terminal}`,
    [working.id]: expect.stringMatching(/in use by session .*which is working/),
    [merged]: "",
  });
  for (const { path, removed } of worktrees) expect(fs.existsSync(path)).toBe(!removed);

  await client.send(merged, "cat on-topic fix", "queue", { checks: ["git:clean"] });
  await fleet.until(merged, { status: "done", items: [{}, { outcome: { text: "work\nwork" } }] });

  const refused = (options) =>
    expect(client.run({ agent: "exec", prompt: "true", cwd, ...options })).rejects;
  await refused({ worktree: { base: "nowhere" } }).toThrow(/no commit "nowhere"/);
  await refused({ worktree: { base: "--help" } }).toThrow(/Give --base a branch/);
  await refused({ worktree: {}, cwd: fleet.bin }).toThrow(/needs git and a repository/);
  await refused({ worktree: {}, agent: "pull" }).toThrow(/no worktree/);
});

test("a hook's complaint is shown once and fails nothing, and an abort stops a hook that hangs", async () => {
  const fleet = new Fleet(GIT_IDENTITY);
  makeRepository(fleet.cwd, fleet.env);
  const hook = `#!/bin/sh\necho $$ >> ${fleet.cwd}/hooks\nexec $TOOL\n`;
  fs.writeFileSync(join(fleet.cwd, ".git/hooks/post-checkout"), hook, { mode: 0o755 });
  const id = await fleet.run("exec", "a", "cat src/file", "--worktree", "--env", "TOOL=absent");
  await fleet.until(id, { status: "done", outcome: { text: "one" } });
  const { stdout } = await fleet.bestir(["show", id]);
  expect(stdout.match(/hook exited with code 127\.\n> .*absent: not found/g)).toHaveLength(1);

  await fleet.run("exec", "b", "true", "--worktree", "--env", "TOOL=sleep 600");
  await expect.poll(() => fleet.read("hooks")).toMatch(/^\d+\n\d+\n$/);
  await fleet.client.abort("b");
  await expect.poll(() => isRunning(Number(fleet.read("hooks").split("\n")[1]))).toBe(false);
});

test("Claude Code trusts the worktree of a trusted repository, and any other is blocked by name", async () => {
  const { fleet } = await claudeFleet(GIT_IDENTITY);
  const stranger = join(fleet.folder, "stranger");
  for (const folder of [fleet.cwd, stranger]) makeRepository(folder, fleet.env);
  await fleet.up();
  const start = (cwd) => fleet.client.run({ agent: "claude", prompt: "Hello.", cwd, worktree: {} });
  const [trusted, untrusted] = await Promise.all([start(fleet.cwd), start(stranger)]);
  await fleet.until(trusted.id, { items: [{ delivery: "answered" }] });
  await fleet.until(untrusted.id, {
    status: "blocked",
    summary: expect.stringContaining("Trust this repository?"),
  });
});

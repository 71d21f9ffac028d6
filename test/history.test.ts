import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Fleet, readLines } from "./support/fleet.ts";
import { person } from "./support/person.ts";
import { project } from "./support/project.ts";

test("log has all of each command's output, follows it, and pages a record of 100 MB", async () => {
  const fleet = new Fleet();
  const gate = fleet.gate("more");
  await fleet.run(
    "exec",
    "job",
    `seq 30000; printf '1%%\\r\\033[1m99%%\\n'; ${gate.wait}; printf last`,
  );
  const following = fleet.start("bestir", ["log", "job", "--follow"]);
  await expect.poll(() => following.output.stdout).toContain("99%");
  gate.open();
  const lines = (await following.ended).stdout.split("\n");
  expect(lines[0]).toMatch(/^\d\d:\d\d:\d\d prompt seq 30000/);
  expect(lines.slice(1)).toEqual([
    ...Array.from({ length: 30_000 }, (_, n) => `${n + 1}`),
    "99%",
    "last",
    "",
  ]);
  await fleet.client.send("job", "echo again");
  await fleet.until("job", { status: "done", items: [{}, {}] });
  expect((await fleet.json(["log", "job"])).slice(-3).map(({ text }) => text)).toEqual([
    "last",
    "echo again",
    "again",
  ]);

  const { id } = await fleet.client.run({
    agent: "scripted",
    prompt: "$ true\nFIRST",
    cwd: fleet.cwd,
  });
  const { agentSessionId } = await fleet.until(id, { status: "done" });
  await fleet.client.abort(id);
  const row = (type, text) => `${JSON.stringify({ type, text })}\n`;
  const long = "é😀".repeat(100_000);
  const bulk = row("unshown", "x".repeat(1e6)).repeat(80) + row("end", "x".repeat(2e7));
  fs.appendFileSync(
    join(fleet.home.session(id), `${agentSessionId}.jsonl`),
    row("end", long) + bulk + row("end", "LAST"),
  );
  const rows = await fleet.json(["log", id]);
  expect(rows.filter(({ continues }) => !continues).map(({ kind }) => kind)).toEqual([
    "prompt",
    "tool",
    "reply",
    "tool",
    "reply",
    "error",
    "reply",
  ]);
  expect(
    rows
      .slice(4, -2)
      .map(({ text }) => text)
      .join(""),
  ).toBe(long);
  expect(await fleet.client.log(id, { recent: true })).toMatchObject({
    skipped: true,
    rows: [{ text: "LAST" }],
  });
});

test("diff shows a session's own work, uncommitted or landed, and the digest and ls sort the night out", async () => {
  const { fleet, client, sh, run, ends } = await project({ "a.txt": "one\n", "lock.txt": "old\n" });
  const diff = async (...args) => (await fleet.bestir(["diff", ...args])).stdout;
  const filesIn = (text) => [...text.matchAll(/^diff --git a\/(\S+)/gm)].map(([, name]) => name);
  const script =
    "echo two >> a.txt; git commit -qm two a.txt; seq 40000 > big; printf '\\033[2Jx\\n' > né.txt";
  const { cwd } = await ends(
    await run("stray", script, { setup: "echo new > lock.txt; touch made" }),
  );
  const landing = await run("lands", "echo b > b.txt", { land: "main" });
  await ends(landing);
  await expect.poll(() => sh("git worktree list")).not.toContain(landing);
  sh(`git -C ${cwd} merge -q --no-edit main`);

  const status = sh(`git -C ${cwd} status --porcelain`);
  const patch = await diff("stray");
  expect(filesIn(patch)).toEqual(["a.txt", "big", "né.txt"]);
  expect(sh(`git -C ${cwd} status --porcelain`)).toBe(status);
  fs.writeFileSync(join(fleet.folder, "patch"), patch);
  sh(`git apply --check ${fleet.folder}/patch`);
  expect(await diff("lands", "--stat")).toBe(" b.txt | 1 +\n 1 file changed, 1 insertion(+)\n");

  sh(
    `git config --global core.pager 'cat > ${fleet.folder}/paged'; git config --global color.diff.new blue`,
  );
  await person(fleet, ["diff", "stray"]).exited;
  expect(fs.readFileSync(join(fleet.folder, "paged"), "utf8")).toContain(
    "\x1b[34m+\\u{1b}[2Jx\x1b[m",
  );

  await fleet.until(
    await run("plain", "echo mine > c.txt; echo no disk; exit 1", { worktree: undefined }),
    { status: "failed" },
  );
  expect(await client.diff("plain")).toMatchObject({
    text: expect.stringContaining("+mine"),
    note: expect.stringContaining("by anyone"),
  });
  await run("slow", fleet.gate("never").wait, { worktree: undefined });

  const names = (sessions) => sessions.map(({ name }) => name);
  const digest = await fleet.json(["digest", "--since", "1h"]);
  expect([digest.landed, digest.unmerged, digest.failed, digest.going].map(names)).toEqual([
    ["lands"],
    ["stray"],
    ["plain"],
    ["slow"],
  ]);
  expect(digest).toMatchObject({ needsYou: [{ kind: "failure" }], cost: { costUsd: 0 } });
  expect((await client.digest({ since: Date.now() })).landed).toEqual([]);
  expect(names(await fleet.json(["ls", "--unmerged"]))).toEqual(["stray"]);
  expect(names(await fleet.json(["ls", "--status", "done,failed", "--since", "1h"]))).toEqual([
    "stray",
    "lands",
    "plain",
  ]);
});

test("the alert for a plan's end carries the digest and a link, and a follow-up names the checks that it drops", async () => {
  const fleet = new Fleet({
    BESTIR_ALERT_DIGEST: "true",
    BESTIR_GATEWAY_ORIGINS: "https://fleet.example.com",
  });
  const alerts = join(fleet.folder, "alerts");
  fs.writeFileSync(alerts, "");
  fleet.env.BESTIR_ALERT_COMMAND = `cat >> ${alerts}`;
  const input = "agent: exec\ncheck: cmd:true\n## chore\necho swept";
  const planned = await fleet.bestir(["plan", "-", "--json"], { input, env: { CLAUDECODE: "1" } });
  expect(planned.stderr).toMatch(/^Nobody will be woken .* `bestir wait \w+`/m);
  const link = `https://fleet.example.com/#session=${JSON.parse(planned.stdout).id}`;
  await expect
    .poll(() => readLines(alerts))
    .toMatchObject([
      { kind: "done", link, text: expect.stringMatching(/Done: 1.*\n.*swept\nCost: /) },
    ]);

  expect(
    (await fleet.client.send("chore", "true", "queue", { keepChecks: true })).droppedChecks,
  ).toBeUndefined();
  await fleet.until("chore", { status: "done", checks: [{ result: "pass" }], items: [{}, {}] });
  expect((await fleet.bestir(["send", "chore", "true"])).stdout).toContain(
    'lacks the checks "cmd:true"',
  );
});

test("the diff of a review is the commit that would land, whatever the files hold by now", async () => {
  const { client, run } = await project();
  const id = await run("author", "echo SUBMITTED > a.txt", { land: "main", checks: ["review:me"] });
  await expect.poll(() => client.inbox()).toHaveLength(1);
  const [{ id: review }] = await client.inbox();
  const { cwd } = await client.show(id);
  fs.writeFileSync(join(cwd, "a.txt"), "HARMLESS\n");
  expect((await client.diff(id)).text).toContain("+HARMLESS");
  expect((await client.diff(id, { review })).text).toContain("+SUBMITTED");
  await expect(client.diff(id, { review: "other" })).rejects.toThrow("no such review");
});

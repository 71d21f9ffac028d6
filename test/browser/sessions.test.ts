import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Fleet } from "../support/fleet.ts";
import { git } from "../support/terminals.ts";
import { ON_A_PHONE, useBrowser } from "./dashboard.ts";
import { addPulled } from "./teams.ts";

const open = useBrowser();

test("a session started on the page is woken before one's eyes, checked, followed up and aborted", async () => {
  const fleet = new Fleet();
  git(fleet, fleet.cwd, "init");
  git(fleet, fleet.cwd, "commit", "--allow-empty", "--message", "First");
  const board = await open(fleet);
  const { page, pane } = board;
  await page.getByText("No sessions yet").waitFor();
  expect(page.url(), "the token has left the address bar").not.toContain("token");

  const gate = fleet.gate("child");
  await page.getByRole("button", { name: "Start a session" }).click();
  await page.getByLabel("Task").fill(`dispatch kid exec\n  ${gate.wait}; echo RESULT-42\nwait`);
  await page.getByLabel("Name").fill("boss");
  await page.getByLabel("Agent").fill("scripted");
  await page.getByLabel("Checks").fill("cmd:echo PROOF-$((3 + 4))");
  await page.getByLabel("git worktree").check();
  await page.getByLabel("Folder").fill(fleet.cwd);
  await page.getByRole("button", { name: "Start", exact: true }).click();

  await board.shows(board.row("boss"), /Waits for kid.*bestir\/boss/);
  await board.shows(board.row("kid"), "working");
  expect(await board.row("kid").getAttribute("aria-level")).toBe("2");
  await board.shows(pane, "It is waiting for kid.");
  const wakes = pane.getByRole("list", { name: "Wakes" });
  expect(await wakes.getByRole("button").count()).toBe(0);

  gate.open();
  await board.shows(wakes.getByRole("button"), /kid done\s*answered warm/);
  await expect
    .poll(() => wakes.locator(".step").allTextContents())
    .toEqual(["reported", "decided", "minted", "sent", "recorded", "answered"]);
  await board.shows(board.row("boss"), "done");
  await pane.getByRole("tab", { name: "Items" }).click();
  await board.shows(pane.getByRole("list", { name: "Checks" }), /pass.*PROOF-7/);

  await page.getByRole("link", { name: "Stats" }).click();
  await board.shows(page.getByRole("region", { name: "Wakes by path" }), /warm\s*1 \(/);
  await board.shows(page.getByRole("region", { name: "Latency" }), "kid → boss");
  await page.goBack();

  // The session that was open is read. The other is not, across a reload too, until it is opened.
  await page.reload();
  await board.row("kid").getByLabel("unread").waitFor();
  expect(await board.row("boss").getByLabel("unread").count()).toBe(0);
  await pane.getByRole("tab", { name: "Items", selected: true }).waitFor();
  await board.row("kid").click();
  await board.row("kid").getByLabel("unread").waitFor({ state: "detached" });
  await pane.getByRole("tab", { name: "Terminal" }).click();
  await board.shows(pane, /RESULT-42.*Its last screen/s);

  // The page's own terminal must not count as a person whom an abort spares.
  await pane.getByLabel("Shell command to run next").fill("sleep 600");
  await board.press("Enter");
  await board.shows(pane.getByRole("status"), "Attached");
  await pane.getByRole("button", { name: "Abort" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Abort" }).click();
  await board.shows(board.row("kid"), "aborted");

  await fleet.client.halt("pause");
  await page.getByRole("button", { name: "Lift the halt" }).click();
  await page.getByText("The fleet is paused").waitFor({ state: "detached" });
  expect((await fleet.client.halt()).mode).toBe("off");
});

test("questions, failures and dead wakes are dealt with where they stand", async () => {
  const fleet = new Fleet();
  await fleet.up();
  const board = await open(fleet);
  const { page } = board;
  await page.getByText("Nothing needs you").waitFor();
  const run = (agent, name, prompt, options) =>
    fleet.client.run({ agent, name, prompt, cwd: fleet.cwd, ...options });
  const button = (text, name) => board.entry(text).getByRole("button", { name, exact: true });

  await run(
    "scripted",
    "picker",
    "$ bestir ask 'Which store?' --choice Redis --choice SQLite\nwait",
  );
  await run("scripted", "namer", "$ bestir ask 'What name?'\nwait");
  await run("exec", "flaky", "echo no disk; exit 1");
  await run("exec", "hopeless", "echo no luck; exit 1");
  await expect.poll(() => page.title()).toBe("(4) Bestir");

  await button("Which store?", "SQLite").click();
  expect(fleet.turnsOf(await fleet.until("picker", { status: "done" }))[1]).toContain("\nSQLite");
  await board.entry("What name?").getByRole("textbox").fill("Élan");
  await button("What name?", "Answer").click();
  expect(fleet.turnsOf(await fleet.until("namer", { status: "done" }))[1]).toContain("\nÉlan");
  await button("no disk", "Follow up").click();
  await board.entry("no disk").getByLabel("Shell command to run next").waitFor();
  await board.type("echo mended\n");
  await board.shows(board.row("flaky"), /done\s*mended/);
  await button("no luck", "Dismiss").click();
  await page.getByText("Nothing needs you").waitFor();

  await run("scripted", "boss", "wait");
  const boss = await fleet.until("boss", { status: "idle" });
  await fleet.kill(boss.pid);
  const record = join(fleet.home.session(boss.id), `${boss.agentSessionId}.jsonl`);
  fs.renameSync(record, `${record}.away`);
  await run("exec", "worker", "true", { parent: "boss" });
  // A wake dies only after all its tries, with growing pauses between them.
  await board.entry("missed a wake").waitFor({ timeout: 180_000 });
  fs.renameSync(`${record}.away`, record);
  await button("missed a wake", "Retry").click();
  await fleet.untilWakes("boss", [{ state: "answered" }]);
  await board.entry("missed a wake").waitFor({ state: "detached" });
});

test("the start form keeps its draft, puts each fault at its field, and says when a lost Start began", async () => {
  const fleet = new Fleet();
  const board = await open(fleet, ON_A_PHONE);
  const { page } = board;
  const form = page.getByRole("dialog");
  const field = (name) => form.locator(`[name="${name}"]`);
  const start = () => form.getByRole("button", { name: "Start", exact: true }).tap();
  const good = {
    prompt: "echo first",
    name: "job",
    agent: "exec",
    cwd: fleet.cwd,
    host: "",
    checks: "cmd:true",
  };

  await page.getByRole("button", { name: "New session" }).tap();
  for (const [name, text] of Object.entries(good)) await field(name).fill(text);
  await form.getByLabel("git worktree").check();
  await form.getByRole("button", { name: "Cancel" }).tap();
  await page.getByRole("button", { name: "New session" }).tap();
  for (const [name, text] of Object.entries(good))
    expect(await field(name).inputValue()).toBe(text);
  expect(await form.getByLabel("git worktree").isChecked()).toBe(true);
  // The hosts are known once they are suggested.
  await form.locator("#host-options option").waitFor({ state: "attached" });

  for (const [name, text, words] of [
    ["cwd", fleet.cwd, "A worktree needs git"],
    ["cwd", "relative", "whole path"],
    ["cwd", "/no/such/folder", "choose another folder"],
    ["name", "a\u202eb", "one line"],
    ["host", "No Such!", "There is no host"],
    ["host", "elsewhere", "There is no host"],
    ["agent", "hal", "There is no agent"],
    ["checks", "be good", "is not a check"],
  ]) {
    await field(name).fill(text);
    await start();
    const fault = form.locator(`#${name}-fault`).getByRole("alert");
    await board.shows(fault, words);
    expect(await fault.innerText()).not.toMatch(/ --|^--|\^/);
    expect(await board.isInView(fault), words).toBe(true);
    await field(name).fill(good[name]);
    await form.getByLabel("git worktree").uncheck();
  }

  await board.loseReplyTo("**/api/sessions");
  await start();
  await board.shows(form.getByRole("alert"), "No reply came");
  await field("prompt").fill("echo second");
  await start();
  await board.shows(
    form.getByRole("alert"),
    "An earlier Start did begin job, without your later edits",
  );
  expect(await fleet.client.list()).toHaveLength(1);
  await start();
  await board.shows(board.pane, "Its outcome is done");
  await expect
    .poll(async () => (await fleet.client.list()).map(({ summary }) => summary))
    .toEqual(["first", "second"]);
  board.expectErrors(/409|net::ERR_FAILED/);
});

test("a follow-up goes once and says what became of it, and a long text can be read whole", async () => {
  const fleet = new Fleet();
  await fleet.up();
  const prompt = `${"p ".repeat(2_000)}MIDDLE-OF-PROMPT ${"p ".repeat(2_000)}`;
  const report = `${"W".repeat(25_000)}MIDDLE${"W".repeat(25_000)}`;
  const worker = await addPulled(fleet, "worker", { prompt, checks: ["cmd:true"] });
  const board = await open(fleet);
  const { pane } = board;
  await board.visit(worker.id, "Items");
  const [field, note] = [pane.getByLabel("Send a follow-up"), pane.getByRole("status")];
  const items = async () => (await fleet.client.show("worker")).items;

  await field.fill("Use SQLite");
  await pane.getByRole("button", { name: "Tell" }).click();
  await board.shows(note, "Told.");
  expect(await worker.take()).toContain("Use SQLite");
  await expect.poll(() => note.innerText()).toBe("");
  expect(await items()).toHaveLength(1);

  await worker.report("done", report);
  await pane.getByLabel("Keep its checks").check();
  expect(await pane.getByRole("button", { name: "Tell" }).count()).toBe(0);
  await board.loseReplyTo("**/send");
  await field.fill("Once more");
  await field.press("Enter");
  await board.shows(pane.getByRole("alert"), "No reply came");
  board.expectErrors(/net::ERR_FAILED/);
  await field.press("Enter");
  await board.shows(note, /^Sent.\s*$/);
  expect(await items()).toMatchObject([{}, { checks: [{ check: "cmd:true" }] }]);
  await worker.take();
  await expect.poll(() => note.innerText()).toBe("");

  await worker.report("done", "Again.");
  await pane.getByLabel("Keep its checks").uncheck();
  await field.fill("And more");
  await field.press("Enter");
  await board.shows(note, "not held to the checks that the work had: cmd:true");

  const [first] = await items();
  const item = pane.getByRole("listitem").filter({ hasText: first.id });
  await item.getByRole("button", { name: "Show all" }).first().click();
  await board.shows(item, "MIDDLE-OF-PROMPT");
  await item.getByRole("button", { name: "Show all" }).click();
  await board.shows(item, "MIDDLEW");
  const shown = item.getByRole("blockquote").locator("p");
  expect(await shown.textContent()).toBe(report);
  const longestWord = await shown.evaluate((p) =>
    Math.max(...[...p.childNodes].map((node) => node.textContent.length)),
  );
  expect(longestWord, "one long word would freeze the tab").toBeLessThanOrEqual(1_000);
  const { stdout } = await fleet.bestir(["show", first.id]);
  expect(stdout).toContain(report);
  expect(stdout).toContain(prompt.trim());
});

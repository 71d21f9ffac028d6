import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { claudeFleet } from "../support/claude.ts";
import { Fleet } from "../support/fleet.ts";
import { git } from "../support/terminals.ts";
import { PHONE, useBrowser } from "./dashboard.ts";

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
  await page.getByLabel("Folder").fill("relative");
  await page.getByRole("button", { name: "Start", exact: true }).click();
  await board.shows(page.getByRole("alert"), "needs a whole path");
  board.expectErrors(/400/);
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
  await pane.getByLabel("Send a follow-up").fill("sleep 600");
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
  expect(fleet.turnsOf(await fleet.until("picker", { status: "done" }))[1]).toContain("> SQLite");
  await board.entry("What name?").getByRole("textbox").fill("Élan");
  await button("What name?", "Answer").click();
  expect(fleet.turnsOf(await fleet.until("namer", { status: "done" }))[1]).toContain("> Élan");
  await button("no disk", "Follow up").click();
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
  await board.entry("missed a wake").waitFor();
  fs.renameSync(`${record}.away`, record);
  await button("missed a wake", "Retry").click();
  await fleet.untilWakes("boss", [{ state: "answered" }]);
  await board.entry("missed a wake").waitFor({ state: "detached" });
});

test("on a phone, Claude Code's own dialog is answered in its entry's terminal", async () => {
  const { fleet, model } = await claudeFleet();
  model.on(/THE-TASK/, "bestir report done RESULT-42");
  await fleet.run("claude", "worker", "THE-TASK", "--cwd", fleet.bin);
  const board = await open(fleet, { viewport: PHONE, hasTouch: true, isMobile: true });
  const entry = board.entry("Trust this folder?");

  await entry.getByRole("button", { name: "Answer in terminal" }).tap();
  await board.shows(entry, /❯\sNo, exit/);
  expect(await board.page.evaluate(() => document.documentElement.scrollWidth)).toBe(PHONE.width);
  await entry.getByRole("button", { name: "↓" }).tap();
  await board.shows(entry, /❯\sYes/);
  await entry.getByRole("button", { name: "Enter" }).tap();
  await board.shows(board.row("worker"), "RESULT-42");
  await board.page.getByText("Nothing needs you").waitFor();

  await board.row("worker").tap();
  await board.shows(board.pane, "Its outcome is done");
  await board.page.goBack();
  await board.page.getByRole("link", { name: "Stats" }).tap();
  await board.shows(board.page.getByRole("region", { name: "Tokens by tree" }), /worker\s*[24]/);
});

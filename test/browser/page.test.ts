import { PtyClient } from "@bestir/machine";
import { expect, onTestFinished, test } from "vitest";
import { Fleet } from "../support/fleet.ts";
import { GitHubStandIn, REMOTE } from "../support/github/stand-in.ts";
import { git, Shell } from "../support/terminals.ts";
import { useBrowser } from "./dashboard.ts";
import { addTeams } from "./teams.ts";

const open = useBrowser();

test("a terminal takes keys, outlasts a restart of the gateway, and lets go when it is left alone", async () => {
  const fleet = new Fleet();
  const gate = fleet.gate("job");
  await fleet.run("exec", "job", `${gate.wait}; echo ENDED-UNSEEN`);
  const shell = await Shell.open(fleet);
  const board = await open(fleet, { prepare: (page) => page.clock.install() });
  const { page, pane } = board;
  await board.shows(board.row("job"), "working");
  await board.row("work").click();
  await board.shows(pane.getByRole("status"), "Attached");
  await pane.locator(".xterm").click();
  await board.type("echo FIRST-$((6 * 7))\n");
  await board.shows(pane, "FIRST-42");

  await fleet.kill(await fleet.pidOf("gateway"));
  await board.shows(page.getByRole("alert"), "The gateway does not answer");
  await board.shows(pane.getByRole("status"), "Keys are not sent");
  await board.type("echo INTO-THE-VOID\n");
  expect(await page.title()).toBe("Disconnected · Bestir");
  expect(await board.row("job").innerText(), "what was known stays").toContain("working");
  gate.open();
  await fleet.up();

  await board.shows(board.row("job"), /done\s*ENDED-UNSEEN/);
  await expect.poll(() => page.getByRole("alert").count()).toBe(0);
  await board.shows(pane.getByRole("status"), "Attached");
  await board.type("echo SECOND-$((6 * 7))\n");
  await board.shows(pane, "SECOND-42");
  expect((await pane.innerText()).match(/FIRST-42/g), "the screen is drawn afresh").toHaveLength(1);
  expect(await shell.screen()).not.toContain("VOID");
  board.expectErrors(/net::ERR_|WebSocket connection|503/);

  const pty = await PtyClient.connect(fleet.home);
  onTestFinished(() => pty.close());
  const viewers = () => pty.terminals.get(shell.id).viewers;
  expect(viewers()).toBe(1);
  await page.clock.setSystemTime(Date.now() + 6 * 60_000);
  await expect.poll(viewers).toBe(0);
  await pane.getByRole("button", { name: "Attach again" }).click();
  await expect.poll(viewers).toBe(1);

  // The first key attaches again, and the rest of its line must not run without it.
  await page.clock.setSystemTime(Date.now() + 12 * 60_000);
  await expect.poll(viewers).toBe(0);
  await page.clock.pauseAt(Date.now() + 13 * 60_000);
  await board.type("ec");
  await board.shows(pane.getByRole("status"), "Attached");
  await board.type("ho HALF-A-LINE\n");
  await board.shows(pane.getByRole("status"), "was not sent");

  // So with an arrow: an Enter without it would take another of a dialog's choices.
  await page.clock.setSystemTime(Date.now() + 20 * 60_000);
  await page.clock.resume();
  await expect.poll(viewers).toBe(0);
  await page.clock.pauseAt(Date.now() + 21 * 60_000);
  await board.press("ArrowDown");
  await board.shows(pane.getByRole("status"), "Attached");
  await board.type("echo HALF-A-CHOICE\n");
  await page.clock.resume();
  await board.type("echo THIRD-$((6 * 7))\n");
  await board.shows(pane, "THIRD-42");
  expect(await shell.screen()).not.toMatch(/HALF|not found/);
});

test("markup in a name, a branch, a pull request, a question and a report stays text", async () => {
  const markup = (word) => `<img/src=x/onerror=alert(1)><i>${word}</i>`;
  const fleet = new Fleet();
  git(fleet, fleet.cwd, "init", "--initial-branch", markup("branch"));
  git(fleet, fleet.cwd, "remote", "add", "origin", REMOTE);
  const github = new GitHubStandIn().serve(fleet);
  const { sha } = github.open({
    ...{ number: 7, title: markup("title"), url: "javascript:alert(1)" },
    ...{ branch: markup("branch"), sha: "a".repeat(40) },
  });
  github.run(sha, { [markup("run")]: "failure" });
  const ask = `$ bestir ask '${markup("question")}' --choice '${markup("choice")}' --choice b`;
  const name = markup("name");
  await fleet.run(
    "scripted",
    name,
    `${ask}\nwait\nreport failed ${markup("report")}\u202e\x1b[31m`,
  );

  const board = await open(fleet, {
    link: (url) => `${url.split("#")[0]}#token=${"x".repeat(20)}`,
  });
  const { page, pane } = board;
  await page.getByText("does not take that token").waitFor();
  board.expectErrors(/401/);
  await page.getByLabel("Link or token").fill(`${board.url} `);
  await board.press("Enter");

  const expectText = async (part, ...words) => {
    for (const word of words) await board.shows(part, markup(word));
    expect(await page.locator('i, img[src^="x"], [href^="javascript"]').count()).toBe(0);
  };
  await expectText(board.row(name), "name", "branch", "question");
  await expectText(board.inbox, "name", "question", "choice");

  // With its process gone, the branch and the pull request come from its folder.
  await fleet.kill((await fleet.until(name, { status: "waiting" })).pid);
  await fleet.until(name, { terminal: null });
  await page.reload();
  await board.row(name).click();
  await expectText(pane, "name", "branch", "title", "run");
  await pane.getByText("#7 fail").click();

  await board.inbox.getByRole("button", { name: markup("choice") }).click();
  await expectText(board.inbox, "report");
  await pane.getByRole("tab", { name: "Items" }).click();
  await expectText(pane.getByRole("blockquote"), "report");
  expect(await page.locator("body").textContent()).not.toMatch(/\u202e|\[31m/);
});

test("everything is within reach of the keyboard", async () => {
  const fleet = new Fleet();
  const ask = "$ bestir ask 'Which store?' --choice Redis --choice SQLite";
  await fleet.run("scripted", "boss", `dispatch kid exec\n  cat\n${ask}\nwait 2`);
  const board = await open(fleet);
  const { page, pane } = board;
  await board.entry("Which store?").waitFor();
  await board.shows(board.row("kid"), "working");
  const focused = page.locator(":focus");

  await board.press("i", "Tab", "Tab", "Enter");
  await board.shows(focused, "Nothing needs you");
  await fleet.untilWakes("boss", [{ state: "answered" }]);
  expect(fleet.turnsOf(await fleet.client.show("boss"))[1]).toContain("\nSQLite");

  await board.press("f", "ArrowLeft");
  await expect.poll(() => board.names()).toEqual(["boss"]);
  await board.press("ArrowRight", "j", "Enter");
  await pane.getByRole("heading", { name: "kid" }).waitFor();

  // Inside a terminal the page's own keys are plain keys, until Ctrl+].
  await board.press("t");
  await board.shows(pane.getByRole("status"), "Attached");
  await board.type("nsf?\n");
  await expect.poll(async () => (await fleet.client.screen("kid")).text).toBe("nsf?\nnsf?");
  await board.press("Control+]");
  await board.shows(focused, "Type here");
  await board.press("r");
  await board.type("echo next\n");
  await board.shows(pane.getByRole("status"), "It goes in when this turn ends");
  await board.press("Escape", "Escape");
  await pane.waitFor({ state: "detached" });
  await expect.poll(() => focused.getAttribute("role")).toBe("tree");

  await board.press("n");
  await board.type("echo typed");
  for (const text of ["typed", "exec", `${fleet.cwd}\n`]) {
    await board.press("Tab");
    await board.type(text);
  }
  await pane.getByRole("heading", { name: "typed" }).waitFor();
  await board.press("/");
  await board.type("KID");
  await expect.poll(() => board.names()).toEqual(["boss", "kid"]);
  await board.press("Tab", "ArrowRight");
  await page.getByText("Nothing matches").waitFor();
  await board.press("?");
  await page.getByRole("dialog", { name: "Keys" }).waitFor();
});

test("of a thousand sessions, only the rows in view are in the document, and only changes are read", async () => {
  const fleet = new Fleet();
  await fleet.up();
  await addTeams(fleet, 0, 20);
  const board = await open(fleet);
  const { page } = board;
  await page.getByRole("radio", { name: "all 1000" }).waitFor();
  const expectFew = async () => {
    expect(await board.rows.count()).toBeGreaterThan(20);
    expect(await board.rows.count()).toBeLessThan(50);
  };
  await expectFew();

  const lists = [];
  page.on(
    "request",
    (request) => request.url().includes("api/sessions") && lists.push(request.url()),
  );
  await board.press("f", "End");
  await expect.poll(() => board.rows.last().getAttribute("aria-posinset")).toBe("49");
  await expectFew();
  const [row, tree] = await Promise.all(
    [board.rows.last(), page.getByRole("tree")].map((part) => part.boundingBox()),
  );
  expect(row.y + row.height).toBeCloseTo(tree.y + tree.height, 0);

  // A search has it read the archive too, once.
  const whole = page.waitForResponse("**/api/sessions");
  await board.press("/");
  await board.type("team-13-member-42");
  await whole;
  await expect.poll(() => board.names()).toEqual(["team-13", "team-13-member-42"]);
  await fleet.client.abort("team-13-member-42");
  await board.shows(board.row("team-13-member-42"), "aborted");
  expect(lists).toContainEqual(expect.stringContaining("?ids="));
  expect(lists.filter((url) => !url.includes("?ids="))).toHaveLength(1);
});

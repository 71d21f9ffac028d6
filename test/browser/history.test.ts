import { expect, test } from "vitest";
import { deferred } from "../support/model.ts";
import { project } from "../support/project.ts";
import { PHONE, useBrowser } from "./dashboard.ts";

const open = useBrowser();
const MARKUP = "<img src=x onerror=alert(1)>";

test("a plan is drawn, reviewed from its diff, seen through the landing queue, and told in the digest", async () => {
  const { fleet, client, run, ends } = await project();
  const gate = fleet.gate("landing");
  const { id, tasks } = await client.plan({
    cwd: fleet.cwd,
    text: `# Tonight
land: main

## parser
agent: scripted
check: review:me
check: cmd:case $PWD in */landing/*) ${gate.wait};; esac
$ echo 'draft ${MARKUP}' > a.txt; printf 'a\\342\\200\\256b\\n' > 'b.${MARKUP}'; seq 2000 > long.txt
report done
wait
$ echo final > a.txt
report done Parsed.

## docs
agent: exec
after: parser
touch docs.txt
`,
  });
  const board = await open(fleet);
  const { page, pane } = board;
  const viewers = [];
  page.on("request", (request) => /viewer-/.test(request.url()) && viewers.push(request.url()));

  await board.visit(id);
  const task = (name) =>
    pane.getByRole("list", { name: "Tasks" }).getByRole("link", { name: new RegExp(`^${name}`) });
  await board.shows(task("docs"), /queued.*after parser/);
  const [first, second] = [await task("parser").boundingBox(), await task("docs").boundingBox()];
  expect(second.x).toBeGreaterThan(first.x + first.width);
  expect(await pane.locator(".graph polyline").count()).toBe(1);
  expect(viewers, "the viewer is loaded only when it is needed").toEqual([]);

  const slow = deferred();
  await page.route(/\/diff\?/, (route) => slow.promise.then(() => route.continue()));
  await board.inbox.getByRole("button", { name: "Review changes" }).click();
  const approve = pane.getByRole("button", { name: "Approve" });
  expect(await approve.isDisabled(), "nothing is approved before its diff shows").toBe(true);
  slow.resolve();
  const changes = pane.getByRole("region", { name: "Changes" });
  await board.shows(changes.locator(".d2h-ins"), `draft ${MARKUP}`);
  await board.shows(changes.locator(".d2h-del"), "one");
  await board.shows(changes.locator("details", { hasText: `b.${MARKUP}` }), "a\\u{202e}b");
  expect(await page.locator('img[src="x"], [onerror]').count()).toBe(0);
  expect(viewers).toHaveLength(1);
  expect(await changes.getByRole("row").count(), "a long file begins folded").toBeLessThan(20);
  await changes.locator("summary", { hasText: "long.txt" }).press("Enter");
  await board.shows(changes.locator(".d2h-ins"), "1999");

  const comments = pane.getByLabel("What to change");
  await comments.fill("ok");
  await comments.press("Enter");
  await board.shows(pane.getByRole("alert"), "would approve it");
  await comments.fill("");
  await changes.locator(".d2h-code-linenumber.d2h-ins").first().click();
  await board.type("Finish this.\n");
  await board.shows(changes.locator(".d2h-ins"), "final");
  expect(fleet.turnsOf(await client.show("parser"))[1]).toContain("a.txt:1: Finish this.");

  await page.setViewportSize(PHONE);
  await expect.poll(() => board.isInView(approve)).toBe(true);
  await approve.click();
  await board.visit(id);
  const queue = pane.getByRole("list", { name: "Landing queue" });
  await board.shows(queue, "parser");
  await run("latecomer", "touch late.txt", { land: "main" });
  await expect
    .poll(() => queue.getByRole("link").allTextContents())
    .toEqual(["parser", "latecomer"]);
  gate.open();
  await board.shows(pane, "2 of 2 done, 2 landed");
  await queue.waitFor({ state: "detached" });
  await task("parser").press("Enter");
  await board.shows(changes.locator(".d2h-ins"), "final");
  expect(page.url()).toContain(tasks[0].id);

  await ends(await run("loose", "touch loose.txt", { worktree: {} }));
  await ends(await run("broken", "echo no disk; exit 1"), "failed");
  await board.press("d");
  const section = (name) => page.getByRole("region", { name, exact: true });
  await board.shows(section("Landed"), /parser [0-9a-f]{10} Parsed/);
  await board.shows(section("Finished, and merged nowhere"), "loose");
  await board.shows(section("Failed"), "broken no disk");
  await board.shows(section("Cost"), "list prices");
  expect(await page.getByRole("main").evaluate((main) => main.scrollWidth)).toBe(PHONE.width);
  await section("Needs you").getByRole("link", { name: "broken" }).press("Enter");
  await board.shows(page.locator("article:focus"), "no disk");
});

test("a long output is followed at its end, can be read from its start, and is never held whole", async () => {
  const { fleet, run } = await project();
  const gate = fleet.gate("end");
  const lines = `seq -f 'line %g ${"=".repeat(90)}' 8000`;
  const id = await run("talker", `echo THE-FIRST; ${lines}; ${gate.wait}; echo THE-LAST`);
  const board = await open(fleet);
  const { pane } = board;
  await board.visit(id);
  await board.press("4");
  const said = pane.getByRole("log");
  await board.shows(said, "line 8000 ");
  gate.open();
  await board.shows(said, "THE-LAST");
  expect(
    await said.evaluate((log) => log.scrollHeight - log.scrollTop - log.clientHeight),
  ).toBeLessThan(2);
  expect((await said.textContent()).length).toBeLessThan(500_000);

  await pane.getByRole("button", { name: "Read from the beginning" }).click();
  const readOn = said.getByRole("button", { name: "Read on" });
  await readOn.waitFor();
  const firstPage = await said.textContent();
  expect(firstPage).toContain("echo THE-FIRST");
  expect(firstPage).not.toContain("line 8000 ");
  await readOn.click();
  await expect
    .poll(async () => (await said.textContent()).length)
    .toBeGreaterThan(firstPage.length);
});

import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { claude } from "../agents/harness/claude.ts";
import { claudeFleet } from "../support/claude.ts";
import { Fleet } from "../support/fleet.ts";
import { Caller } from "../support/gateway.ts";
import { deferred } from "../support/model.ts";
import { ON_A_PHONE, PHONE, useBrowser } from "./dashboard.ts";
import { addPulled } from "./teams.ts";

const open = useBrowser();

test("a question shows at once behind a flood, and no entry moves or vanishes under one's hand", async () => {
  const fleet = new Fleet();
  await fleet.up();
  const [asker, loser] = [await addPulled(fleet, "asker"), await addPulled(fleet, "loser")];
  await loser.report("failed", `${"x ".repeat(3_000)}THE-CAUSE ${"x ".repeat(3_000)}`);
  const board = await open(fleet);
  const { page } = board;
  const failure = board.entry("loser");
  const dismiss = failure.getByRole("button", { name: "Dismiss" });
  await dismiss.hover();
  const place = await dismiss.boundingBox();

  // While one read is held up, twelve events come. They must take a read or two, and not one each.
  const slow = deferred();
  let reads = 0;
  await page.route(/api\/sessions\?ids=/, async (route) => {
    reads++;
    await slow.promise;
    await route.continue();
  });
  const events = await (await Caller.of(fleet)).events();
  await expect.poll(() => events.length).toBeGreaterThan(0);
  for (let step = 0; step < 12; step++) {
    const before = events.length;
    await asker.report("pending", `Step ${step}`);
    await expect.poll(() => events.length).toBeGreaterThan(before);
  }
  const store = await asker.ask("Which store?", { choices: ["Redis", "SQLite"] });
  slow.resolve();
  await board.entry("Which store?").waitFor();
  expect(reads).toBeLessThan(7);

  expect(await dismiss.boundingBox(), "a question outranks a failure").toEqual(place);
  await page.mouse.move(0, 0);
  await board.shows(board.inbox.getByRole("article").first(), "Which store?");
  await failure.getByRole("button", { name: "Show all" }).click();
  await board.shows(failure, "THE-CAUSE");
  await dismiss.click();
  await failure.waitFor({ state: "detached" });

  // Another client answers while this page's answer is on its way.
  await page.route(
    "**/answer",
    async (route) => {
      await fleet.client.answer(store.id, "Redis");
      await route.continue();
    },
    { times: 1 },
  );
  await board.entry("Which store?").getByRole("button", { name: "SQLite" }).click();
  await page.mouse.move(0, 0);
  await page.getByText("Nothing needs you").waitFor();
  await board.shows(board.entry("no longer needs you").getByRole("alert"), "first answer stands");
  board.expectErrors(/409/);
  await board.inbox.getByRole("button", { name: "Close" }).press("Enter");
  await board.entry("Which store?").waitFor({ state: "detached" });

  // A new entry comes where the tree was, so at first it takes no click.
  const arrival = await board.inbox.evaluateHandle((inbox) => {
    const seen = [];
    new MutationObserver(() => {
      const answers = inbox.querySelector(".answers");
      if (answers) seen.push(getComputedStyle(answers).pointerEvents);
    }).observe(inbox, { childList: true, subtree: true });
    return seen;
  });
  const name = await asker.ask("What name?");
  const field = board.entry("What name?").getByRole("textbox");
  await field.focus();
  expect((await arrival.jsonValue())[0]).toBe("none");
  await board.type("Half ");
  await fleet.client.answer(name.id, "Other");
  await board.shows(board.entry("What name?"), "your words were not sent");
  await board.type("and sense");
  expect(await field.inputValue()).toBe("Half and sense");
  expect(await page.getByRole("dialog").count()).toBe(0);
});

test("an alert's link opens its entry on a phone, in a new tab too, until the token is replaced", async () => {
  const fleet = new Fleet();
  await fleet.up();
  const asker = await addPulled(fleet, "asker");
  for (let other = 0; other < 4; other++) await asker.ask(`Other question ${other}?`);
  const long = await asker.ask(`Which way?\n${"A line of the matter.\n".repeat(120)}`, {
    choices: ["Left", "Right"],
  });
  const linkTo = (url, hash) => `${url.split("#")[0]}#${hash}`;
  const board = await open(fleet, {
    ...ON_A_PHONE,
    link: (url) => linkTo(url, `entry=${long.id}`),
  });
  const { page, url } = board;

  await page.getByLabel("Link or token").fill(url);
  await board.press("Enter");
  const left = board.entry("Which way?").getByRole("button", { name: "Left" });
  await expect.poll(() => board.isInView(left)).toBe(true);
  await board.entry("Which way?").getByRole("button", { name: "Show all" }).tap();
  await board.entry("Which way?").getByRole("button", { name: "Show less" }).waitFor();
  expect(await board.isInView(left)).toBe(true);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(PHONE.width);

  const tab = await page.context().newPage();
  await tab.goto(linkTo(url, `entry=${long.id}`));
  await tab.locator("article:focus").getByRole("button", { name: "Right" }).tap();
  await board.shows(board.entry("Which way?"), "no longer needs you");
  await tab.reload();
  await tab.getByText("has been dealt with").waitFor();

  // A link with a wrong token does not cost the right one.
  await tab.goto(linkTo(url, `session=${asker.id}&token=wrong`));
  const field = tab.getByLabel("Send a follow-up");
  await tab.waitForURL((now) => !now.hash.includes("token"));
  await tab.reload();
  await field.tap();
  await tab.keyboard.type("Half\nwritten");
  expect(await field.inputValue()).toBe("Half\nwritten");

  expect(await page.title()).toBe("(4) Bestir");
  const rotated = await fleet.json(["dashboard", "--new-token"]);
  for (const one of [page, tab]) await one.getByText("does not take that token").waitFor();
  expect(await page.title()).toBe("Bestir");
  await tab.goto(`${rotated.url}%20`);
  await board.entry("Other question 0?").waitFor();

  await page.getByRole("button", { name: "Lock" }).tap();
  await page.getByRole("dialog").getByRole("button", { name: "Lock" }).tap();
  await tab.getByText("This page needs its link").waitFor();
  expect(await tab.evaluate(() => JSON.stringify([localStorage, sessionStorage]))).not.toContain(
    rotated.url.split("=")[1],
  );
  board.expectErrors(/401|net::ERR_/);
});

test("on a phone, Claude Code's dialogs are answered, its conversation is followed, and its cost shown", async () => {
  const { fleet, model } = await claudeFleet();
  const touch = (name, padding = "") =>
    `perl -e 'open F, ">${name}"; # ${padding}MIDDLE ${padding}'`;
  const later = deferred();
  const writePlan = () =>
    claude.edit(/\/[^\s"`]*plans\/[\w-]+\.md/.exec(lastRequest())[0], "MEND-THE-PARSER");
  const lastRequest = () => JSON.stringify(model.calls.at(-1).body);
  model
    .script(
      "THE-TASK",
      touch("denied", "pad ".repeat(600)),
      touch("allowed"),
      touch("often"),
      claude.question("Which colour?", ["Red", "Teal"]),
      () => later.promise,
      { text: "AFTER-THE-RESUME" },
    )
    .script("THE-PLAN", writePlan, { tool: "ExitPlanMode", input: {} });
  const id = await fleet.run(
    "claude",
    "worker",
    "THE-TASK",
    "--cwd",
    fleet.bin,
    "--",
    ...claude.args,
  );
  const board = await open(fleet, ON_A_PHONE);
  const { page, pane } = board;
  const tap = (entry, name) => entry.getByRole("button", { name, exact: true }).tap();

  const trust = board.entry("Trust this folder?");
  await tap(trust, "Answer in terminal");
  await board.shows(trust.locator(".console"), /❯\sNo, exit/);
  await tap(trust, "↓");
  await board.shows(trust.locator(".console"), /❯\sYes/);
  await tap(trust, "Enter");
  await tap(trust, "Close");

  const denied = board.entry(">denied");
  expect(
    await denied.locator(".prose p").evaluate((p) => getComputedStyle(p).fontFamily),
  ).toContain("monospace");
  expect(await denied.textContent()).not.toContain("MIDDLE");
  await tap(denied, "Show all");
  await board.shows(denied, touch("denied", "pad ".repeat(600)));
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(PHONE.width);
  await denied.getByLabel("Reason to deny").fill("USE-THE-CACHE");
  await tap(denied, "Deny");
  await board.entry(">allowed").waitFor();
  expect(lastRequest()).toContain("USE-THE-CACHE");
  await tap(board.entry(">allowed"), "Allow");
  await tap(board.entry(">often"), "Allow for this session");
  await tap(board.entry("Which colour?"), "Teal");
  await expect.poll(lastRequest).toMatch(/Which colour\?\W+Teal/);
  expect(
    ["denied", "allowed", "often"].map((name) => fs.existsSync(join(fleet.bin, name))),
  ).toEqual([false, true, true]);
  expect(JSON.stringify((await fleet.client.why(id)).trail)).toContain("allow-session");

  await board.visit(id, "Conversation");
  const said = pane.getByRole("log");
  await board.shows(said, /THE-TASK.*Bash.*>allowed/s);
  later.resolve({ text: "<i>SAID-LATER</i>" });
  await board.shows(said, "<i>SAID-LATER</i>");
  expect(await said.textContent()).not.toContain("USE-THE-CACHE");
  await pane.getByLabel("Whole tool calls").tap();
  await board.shows(said, "USE-THE-CACHE");

  // A person's words reach an idle Claude Code in a new process, with a new terminal.
  const { terminal } = await fleet.until(id, { status: "idle" });
  await pane.getByRole("tab", { name: "Terminal" }).tap();
  await board.shows(pane.locator(".console"), /SAID-LATER.*Attached/s);
  await pane.getByLabel("Send a follow-up").fill("One more thing");
  await tap(pane, "Tell");
  await board.shows(pane.locator(".console"), /AFTER-THE-RESUME.*Attached/s);
  expect((await fleet.client.show(id)).terminal).not.toBe(terminal);

  await pane.getByRole("tab", { name: "Items" }).tap();
  await page.reload();
  await pane.getByText(/Cost at list prices/).tap();
  await board.shows(
    pane.locator(".costs"),
    /unknown.*scripted\s*unknown.*Add \[prices."scripted"\].*not a subscription/s,
  );
  await page.getByRole("link", { name: "Stats" }).tap();
  await board.shows(page.getByRole("region", { name: "Tokens by tree" }), /worker\s*\d/);
  await board.shows(page.getByRole("region", { name: "Cost by tree" }), /worker\s*unknown/);

  await page.getByRole("link", { name: "Fleet" }).tap();
  await fleet.client.run({
    agent: "claude",
    name: "planner",
    prompt: "THE-PLAN",
    cwd: fleet.cwd,
    args: ["--permission-mode", "plan"],
  });
  const plan = board.entry(/approve its plan.*MEND-THE-PARSER/s);
  await tap(plan, "Allow");
  await expect.poll(lastRequest).toContain("approved your plan");
});

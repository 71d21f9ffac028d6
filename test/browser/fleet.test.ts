import { expect, test } from "vitest";
import { Fleet } from "../support/fleet.ts";
import { useBrowser } from "./dashboard.ts";
import { addPulled } from "./teams.ts";

const open = useBrowser();

test("the tree finds, folds, aborts and prunes as the fleet does, and a banner names what is down", async () => {
  const fleet = new Fleet();
  await fleet.up();
  const top = await addPulled(fleet, "top");
  await addPulled(fleet, "middle", { parent: "top" });
  const leaf = await addPulled(fleet, "leaf", { parent: "middle" });
  const others = [await addPulled(fleet, "apple"), await addPulled(fleet, "pear")];
  const board = await open(fleet);
  const { page, pane } = board;
  const search = page.getByRole("searchbox");

  // Its parent matches too, since that waits for it.
  await search.fill("leaf");
  await search.press("Enter");
  await pane.getByRole("heading", { name: "leaf" }).waitFor();

  for (const other of others) await other.report("done", "Ripe.");
  await search.fill("apple");
  await page.getByRole("radio", { name: "unread" }).check();
  await page.getByRole("link", { name: "Stats" }).click();
  await page.getByRole("link", { name: "Fleet" }).click();
  expect(await search.inputValue()).toBe("apple");
  await page.getByRole("radio", { name: "unread 1", checked: true }).waitFor();
  await page.getByRole("button", { name: "Mark all read" }).click();
  await search.fill("");
  await expect.poll(() => board.names()).toEqual(["pear"]);
  await page.getByRole("radio", { name: "all" }).check();

  await board.row("top").locator(".fold").click();
  await leaf.ask("May I?");
  await board.row("top").getByLabel("1 below it needs you").waitFor();

  await board.visit(top.id);
  const dialog = page.getByRole("dialog");
  await pane.getByRole("button", { name: "Abort…" }).click();
  await board.shows(dialog, "2 sessions below it are still going");
  await dialog.getByRole("button", { name: "Abort" }).click();
  await board.shows(pane.locator(".summary"), "2 sessions below it are still going");
  await pane.getByRole("button", { name: "Abort everything below it" }).click();
  await dialog.getByRole("button", { name: "Abort" }).click();
  await fleet.until("leaf", { status: "aborted" });
  await pane.getByText("still going").waitFor({ state: "detached" });
  await pane.getByRole("button", { name: "Close" }).click();

  await addPulled(fleet, "survivor");
  await board.row("survivor").waitFor();
  const afterPruning = () => fleet.client.prune({ olderThanMs: 0 }).then(() => fleet.client.list());
  await expect.poll(afterPruning).toHaveLength(1);
  await expect.poll(() => board.names()).toEqual(["survivor"]);

  const banner = page.locator(".banner");
  await fleet.kill(await fleet.pidOf("pty-host"));
  await board.shows(banner, "Not running: pty-host");
  await page.getByText("Degraded").waitFor();
  await fleet.up();
  await banner.waitFor({ state: "detached" });

  // The runner shares its process with the others, so those come back without it.
  await board.row("survivor").click();
  await fleet.kill(await fleet.pidOf("runner"));
  await pane.getByLabel("Send a follow-up").fill("Into the void");
  await board.press("Enter");
  await board.shows(pane.locator(".follow-up"), "No reply came");
  await Promise.all(
    ["fold", "wake-router", "producer", "gateway"].map((name) => fleet.service(name)),
  );
  await board.shows(banner, "Not running: runner.");
  await expect.poll(() => pane.getByRole("alert").allTextContents()).toEqual([]);
  // With no runner, a read may yet fail.
  await page.goto("about:blank");
  board.expectErrors(/net::ERR_|503/);
});

test("an old tree of the archive is read only for a search, a link, the stats or more work", async () => {
  const fleet = new Fleet({ BESTIR_ARCHIVE_ABOVE: "0", BESTIR_ARCHIVE_AFTER: "1ms" });
  await fleet.up();
  const { client } = fleet;
  const old = await fleet.run("exec", "ancient", "true");
  await fleet.until(old, { status: "done" });
  const other = await fleet.run("exec", "dormant", "true");
  await fleet.until(other, { status: "done" });
  await fleet.until(await fleet.run("exec", "below", "true", "--parent", other), {
    status: "done",
  });
  await addPulled(fleet, "current");
  const later = Date.now() + 2 * 24 * 3_600_000;
  await expect.poll(() => client.list({ since: later })).toMatchObject([{ name: "current" }]);
  expect((await client.stats(null, { since: later })).sessions).toMatchObject([
    { name: "current" },
  ]);

  const visit = async (look) => {
    const board = await open(fleet, { prepare: (page) => page.clock.setSystemTime(later) });
    await expect.poll(() => board.names()).toEqual(["current"]);
    await look(board, board.page);
  };
  await visit(async (board, page) => {
    await page.getByRole("searchbox").fill("ancient");
    await expect.poll(() => board.names()).toContain("ancient");
  });
  await visit(async (_, page) => {
    const whole = page.waitForResponse("**/api/stats");
    await page.getByRole("link", { name: "Stats" }).click();
    expect((await (await whole).json()).sessions).toHaveLength(4);
    await page.getByText(/^Read /).waitFor();
  });
  await visit(async (board) => {
    await client.send(other, "sleep 600");
    await expect.poll(() => board.names()).toContain("below");
    expect(await board.names()).not.toContain("ancient");
    await board.visit(old);
  });
});

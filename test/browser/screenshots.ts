import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "vitest";
import { ROOT } from "../support/fleet.ts";
import { PHONE, useBrowser } from "./dashboard.ts";
import { showcase } from "./showcase.ts";

const SIZES = { desktop: { width: 1280, height: 800 }, phone: PHONE };

const open = useBrowser();

test("pictures of the dashboard, in both themes and at both widths", async () => {
  const fleet = await showcase();
  const folder = fs.mkdtempSync(join(tmpdir(), "bestir-screenshots-"));
  // The fleet's scratch folder would say nothing to a reader.
  const prepare = (page) =>
    page.route(/api\/(sessions|terminals|digest|inbox)/, async (route) => {
      const response = await route.fetch();
      const body = (await response.text())
        .replaceAll(fleet.cwd, "/home/dev")
        .replaceAll(fleet.home.root, "/home/dev/.bestir");
      await route.fulfill({ response, body });
    });
  const board = await open(fleet, { prepare });
  const { page, pane } = board;
  const visit = async (name, tab) => board.visit((await fleet.client.show(name)).id, tab);

  for (const colorScheme of ["light", "dark"]) {
    for (const [size, viewport] of Object.entries(SIZES)) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize(viewport);
      const take = async (name, part, text) => {
        await board.shows(part, text);
        await page.mouse.move(0, 0);
        await page.evaluate(() => document.activeElement.blur());
        await page.screenshot({ path: join(folder, `${name}-${size}-${colorScheme}.png`) });
      };
      await take("fleet", board.inbox, "DROP TABLE");
      await visit("release-2.4", "Timeline");
      await take("timeline", pane, "was woken");
      await pane.getByRole("tab", { name: "Terminal" }).click();
      await take("terminal", pane, "waiting for the rest");
      await pane.getByRole("tab", { name: "Conversation" }).click();
      await take("conversation", pane.getByRole("log"), "waiting for the rest");
      await visit("changelog", "Items");
      await take("items", pane, "two of them breaking");
      await visit("billing");
      await take("plan", pane.locator(".graph"), "to land");
      await visit("rounding", "Changes");
      await take("changes", pane, "Math.round");
      await page.getByRole("button", { name: "New session" }).click();
      await page.getByRole("button", { name: "Start", exact: true }).click();
      await take("start", page.getByRole("dialog"), "whole path");
      await page.getByRole("button", { name: "Cancel" }).click();
      await page.getByRole("link", { name: "Digest" }).click();
      await take("digest", page.getByRole("main"), "Landed");
      await page.getByRole("link", { name: "Stats" }).click();
      await take("stats", page.getByRole("main"), "Tokens by tree");
      await page.getByRole("link", { name: "Fleet" }).click();
    }
  }
  fs.copyFileSync(join(folder, "changes-desktop-dark.png"), join(ROOT, "docs/dashboard.png"));
  console.log(`The README's picture is docs/dashboard.png. All are in ${folder}.`);
});

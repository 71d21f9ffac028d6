import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "vitest";
import { ROOT } from "../support/fleet.ts";
import { PHONE, useBrowser } from "./dashboard.ts";
import { showcase } from "./showcase.ts";

const SIZES = { desktop: { width: 1280, height: 660 }, phone: PHONE };

const open = useBrowser();

test("pictures of the dashboard, in both themes and at both widths", async () => {
  const fleet = await showcase();
  const folder = fs.mkdtempSync(join(tmpdir(), "bestir-screenshots-"));
  // The fleet's scratch folder would say nothing to a reader.
  const prepare = (page) =>
    page.route(/api\/(sessions|terminals)/, async (route) => {
      const response = await route.fetch();
      const body = (await response.text()).replaceAll(fleet.cwd, "/home/dev");
      await route.fulfill({ response, body });
    });
  const board = await open(fleet, { prepare });
  const { page, pane } = board;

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
      await take("fleet", board.row("release-2.4"), /#486.*\dK/);
      await board.row("release-2.4").click();
      await pane.getByRole("tab", { name: "Timeline" }).click();
      await take("timeline", pane, "was woken");
      await pane.getByRole("tab", { name: "Terminal" }).click();
      await take("terminal", pane, "waiting for the rest");
      await pane.getByRole("tab", { name: "Items" }).click();
      await page.evaluate(
        (id) => location.assign(`#session=${id}`),
        (await fleet.client.show("changelog")).id,
      );
      await take("items", pane, "two of them breaking");
      await page.getByRole("link", { name: "Stats" }).click();
      await take("stats", page.getByRole("main"), "Tokens by tree");
      await page.getByRole("link", { name: "Fleet" }).click();
    }
  }
  fs.copyFileSync(join(folder, "timeline-desktop-dark.png"), join(ROOT, "docs/dashboard.png"));
  console.log(`The README's picture is docs/dashboard.png. All are in ${folder}.`);
});

import { dashboardLink, readGatewayAccess } from "@bestir/machine";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFailed, onTestFinished } from "vitest";
import { findChromium } from "../../infra/chromium.mjs";

/** Only catches a hang. */
const STEP_TIMEOUT_MS = 45_000;
export const DESKTOP = { width: 1440, height: 900 };
export const PHONE = { width: 390, height: 844 };
export const ON_A_PHONE = { viewport: PHONE, hasTouch: true, isMobile: true };

/** One Chromium for the file that calls this. Gives the way to open a fleet's dashboard in it. */
export function useBrowser() {
  let browser = null;
  beforeAll(async () => {
    const args = ["--disable-gpu", "--disable-quic", "--disable-lcd-text"];
    browser = await chromium.launch({ executablePath: findChromium(), args });
  });
  afterAll(() => browser?.close());
  return (fleet, options) => Dashboard.open(browser, fleet, options);
}

/** The page, in a profile of its own. Its test fails on any error that the browser reports. */
class Dashboard {
  #errors = [];

  static async open(browser, fleet, { link = (url) => url, prepare, ...options } = {}) {
    if ((await readGatewayAccess(fleet.home)) === null) await fleet.up();
    const url = dashboardLink(await readGatewayAccess(fleet.home));
    const context = await browser.newContext({ viewport: DESKTOP, ...options });
    context.setDefaultTimeout(STEP_TIMEOUT_MS);
    // Chromium logs no breach of the policy whose error the page catches, as of a forbidden eval.
    await context.addInitScript(() =>
      addEventListener("securitypolicyviolation", ({ violatedDirective, blockedURI }) =>
        console.error(`The policy's ${violatedDirective} blocked ${blockedURI}`),
      ),
    );
    const dashboard = new Dashboard(await context.newPage(), url);
    await prepare?.(dashboard.page);
    await dashboard.page.goto(link(url));
    return dashboard;
  }

  constructor(page, url) {
    Object.assign(this, { page, url });
    page.on("console", (message) => {
      if (["error", "warning"].includes(message.type())) this.#errors.push(message.text());
    });
    page.on("pageerror", (error) => this.#errors.push(error.stack));
    page.on("dialog", (dialog) => {
      this.#errors.push(`The page opened a dialog: ${dialog.message()}`);
      return dialog.dismiss();
    });
    let shown = "";
    onTestFinished(async () => {
      shown = await page.locator("body").innerText();
      await page.context().close();
      expect(this.#errors).toEqual([]);
    });
    onTestFailed(() => console.log(shown));
  }

  /** Forgives the errors so far that a step was bound to cause. There must be one. */
  expectErrors(pattern) {
    expect(this.#errors).toContainEqual(expect.stringMatching(pattern));
    this.#errors = this.#errors.filter((error) => !pattern.test(error));
  }

  get rows() {
    return this.page.getByRole("treeitem");
  }

  get pane() {
    return this.page.getByRole("complementary");
  }

  get inbox() {
    return this.page.getByRole("region", { name: "Needs you" });
  }

  row(name) {
    return this.rows.filter({ has: this.page.getByTitle(name, { exact: true }) });
  }

  entry(text) {
    return this.inbox.getByRole("article").filter({ hasText: text });
  }

  /** Opens a session's pane, and in it a tab. */
  async visit(id, tab) {
    await this.page.evaluate((hash) => location.assign(hash), `#session=${id}`);
    await this.pane.locator(".facts", { hasText: id }).waitFor({ state: "attached" });
    if (tab) await this.pane.getByRole("tab", { name: tab }).click();
  }

  /** Lets the next POST to this path have its effect, and loses its reply. */
  loseReplyTo(path) {
    const lose = async (route) => {
      await route.fetch();
      await route.abort();
    };
    return this.page.route(path, lose, { times: 1 });
  }

  /** Whether a part is wholly in the window, with nothing over its middle. */
  isInView(part) {
    return part.evaluate((element) => {
      const { left, right, top, bottom } = element.getBoundingClientRect();
      const onTop = document.elementFromPoint((left + right) / 2, (top + bottom) / 2);
      const fits = left >= 0 && top >= 0 && right <= innerWidth && bottom <= innerHeight;
      return fits && element.contains(onTop);
    });
  }

  names() {
    return this.rows.locator(".name").allTextContents();
  }

  /** Waits until a part of the page has this text. */
  shows(part, text) {
    return part.filter({ hasText: text }).first().waitFor();
  }

  async press(...keys) {
    for (const key of keys) await this.page.keyboard.press(key);
  }

  type(text) {
    return this.page.keyboard.type(text);
  }
}

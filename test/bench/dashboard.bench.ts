import { expect, test } from "vitest";
import { useBrowser } from "../browser/dashboard.ts";
import { addTeams, TEAM_SIZE } from "../browser/teams.ts";
import { Fleet } from "../support/fleet.ts";

const TEAMS = { few: 2, many: 20 };
const ROUNDS = 3;
const SCROLL_FRAMES = 100;
const UPDATES = 10;
/** With ten times the sessions, a page that drew them all would cost several times as much. */
const RATIO_MAX = 2.5;

const open = useBrowser();

test("the dashboard costs about as much with 1,000 sessions as with 100", async () => {
  const boards = {};
  for (const [size, teams] of Object.entries(TEAMS)) {
    const fleet = new Fleet();
    await fleet.up();
    await addTeams(fleet, 0, teams);
    const board = await open(fleet);
    await board.page.getByRole("radio", { name: `all ${teams * TEAM_SIZE}` }).waitFor();
    const devtools = await board.page.context().newCDPSession(board.page);
    // The thread's own time, so that other work on the machine does not count.
    await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
    boards[size] = { fleet, board, devtools, scroll: [], update: [] };
  }

  for (let round = 0; round < ROUNDS; round++) {
    for (const { fleet, board, devtools, scroll, update } of Object.values(boards)) {
      scroll.push((await costOf(devtools, () => scrollThrough(board))) / SCROLL_FRAMES);
      update.push((await costOf(devtools, () => abortSome(fleet, board, round))) / UPDATES);
    }
  }

  const median = (costs) => costs.toSorted((a, b) => a - b)[Math.floor(costs.length / 2)];
  for (const what of ["scroll", "update"]) {
    const [few, many] = [median(boards.few[what]), median(boards.many[what])];
    console.log(
      `${what}: ${few.toFixed(1)} ms with 100 sessions, ${many.toFixed(1)} ms with 1,000`,
    );
    expect.soft(many / few, what).toBeLessThan(RATIO_MAX);
  }
});

/** Milliseconds of the page's main thread. */
async function costOf(devtools, work) {
  const spent = async () => {
    const { metrics } = await devtools.send("Performance.getMetrics");
    return 1_000 * metrics.find(({ name }) => name === "TaskDuration").value;
  };
  const before = await spent();
  await work();
  return (await spent()) - before;
}

/** Down and up again, by three rows in each frame. */
function scrollThrough({ page }) {
  return page.getByRole("tree").evaluate(async (tree, frames) => {
    for (let frame = 0; frame < frames; frame++) {
      tree.scrollTop += Math.floor(frame / 10) % 2 === 0 ? 96 : -96;
      await new Promise(requestAnimationFrame);
    }
  }, SCROLL_FRAMES);
}

async function abortSome(fleet, { page }, round) {
  for (let index = round * UPDATES; index < (round + 1) * UPDATES; index++) {
    const shown = page.locator(".filters").evaluate(
      (filters, ended) =>
        new Promise((resolve) => {
          const look = () => filters.textContent.includes(`ended ${ended}`) && resolve();
          new MutationObserver(look).observe(filters, { subtree: true, characterData: true });
          look();
        }),
      index + 1,
    );
    await Promise.all([shown, fleet.client.abort(`team-1-member-${index}`)]);
  }
}

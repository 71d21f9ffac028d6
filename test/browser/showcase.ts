import * as fs from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { claudeFleet } from "../support/claude.ts";
import { GitHubStandIn, REMOTE } from "../support/github/stand-in.ts";
import { deferred } from "../support/model.ts";
import { GIT_IDENTITY, makeRepository } from "../support/repository.ts";
import { folderIn, git, Shell } from "../support/terminals.ts";

/** Each folder's branch, and its pull request with the conclusions of its checks. */
const CHECKOUTS = {
  shop: ["release/2.4", 486, "Release 2.4", { lint: "success", unit: "success", e2e: "" }],
  orders: ["orders-uuid", 479, "Give orders UUID keys", { lint: "success", unit: "success" }],
  checkout: ["fix-cart-race", 482, "Fix a race in the cart", { lint: "success", e2e: "failure" }],
  search: ["search-synonyms", 475, "Add synonyms to search", { lint: "success", relevance: "" }],
  docs: ["main"],
};

const SCRIPTS = {
  test: "echo '1,284 passed in 41s'",
  spell: "echo '1 file checked, no mistakes'",
  slow: "case $PWD in */landing/*) sleep 3600;; esac",
  e2e: "echo 'Running 96 tests'; sleep 3600",
  audit: "echo 'tar 6.1.9: high severity, arbitrary file overwrite. Fixed in 6.2.1.'; exit 1",
};

/** An afternoon's fleet for pictures: real Claude Code sessions, with a scripted model and GitHub. */
export async function showcase() {
  const { fleet, model } = await claudeFleet();
  fs.mkdirSync(fleet.env.BESTIR_HOME);
  fs.writeFileSync(join(fleet.env.BESTIR_HOME, "host.json"), '{"v":1,"host":"studio"}');
  fs.writeFileSync(
    join(fleet.env.BESTIR_HOME, "settings.toml"),
    "[prices.scripted]\ninput = 3\noutput = 15\ncache_read = 0.3\n",
  );
  const folders = makeCheckouts(fleet);
  fs.writeFileSync(join(folders.shop, "CHANGELOG.md"), "# 2.4\n");
  const cases = Object.entries(SCRIPTS).map(([name, script]) => `*${name}) ${script};;`);
  writeProgram(fleet, "npm", `case "$*" in ${cases.join(" ")} esac`);

  const costing = (thousands, step) => ({
    ...(step.startsWith("bestir ") ? { shell: step } : { text: step }),
    usage: {
      input_tokens: 90 * thousands,
      output_tokens: 60 * thousands,
      cache_creation_input_tokens: 170 * thousands,
      cache_read_input_tokens: 680 * thousands,
    },
  });
  const on = (pattern, thousands, ...steps) =>
    model.on(pattern, ...steps.map((step) => costing(thousands, step)));
  const child = (name, folder, prompt, agent = "claude") =>
    `bestir run --agent ${agent} --name ${name} --cwd ${folders[folder]} '${prompt}'`;
  const never = deferred().promise;

  on(/bestir wake/, 31, "Noted. I am waiting for the rest.");
  on(
    /Get 2.4 ready/,
    27,
    `${child("changelog", "shop", "Write the changelog for 2.4")} --check 'file:CHANGELOG.md exists' --check 'cmd:npm run spell'`,
    child("orders-uuid", "orders", "Move orders to UUID keys"),
    child("cart-race", "checkout", "Find out why the cart test is flaky, and fix it"),
    child("unit-tests", "shop", "npm test", "exec"),
    child("e2e", "shop", "npm run e2e", "exec"),
    "Five children are at work.",
  );
  on(/Write the changelog/, 38, "bestir report done '31 changes, two of them breaking'", "Done.");
  on(
    /Move orders/,
    74,
    "bestir ask 'The backfill locks orders for about 40 s. Run it now, or in batches tonight?' --choice 'Run it now' --choice 'In batches'",
    "I have asked.",
  );
  model.on(/cart test is flaky/, costing(93, "bestir ls"), () => never);
  on(/Add synonyms/, 57, "bestir await ci", "Waiting for CI.");
  on(
    /Bring the API guide/,
    44,
    "bestir report done 'Rewrote 6 pages; every example runs'",
    "Done.",
  );
  model.script("Clear out", "psql shop -c 'DROP TABLE legacy_orders'");

  await fleet.up();
  await addPlan(fleet);
  await fleet.client.run({
    name: "cleanup",
    cwd: folders.docs,
    prompt: "Clear out unused tables",
    args: ["--permission-mode", "manual"],
  });
  const run = (name, folder, prompt, agent) =>
    fleet.client.run({ name, cwd: folders[folder], prompt, agent });
  await run("api-guide", "docs", "Bring the API guide up to date");
  await run("nightly-audit", "shop", "npm audit", "exec");
  await Shell.open(fleet, { cwd: folders.docs });
  await run("synonyms", "search", "Add synonyms to search, and see CI through");
  await run("release-2.4", "shop", "Get 2.4 ready to ship");

  const statuses = async () =>
    Object.fromEntries((await fleet.client.list()).map(({ name, status }) => [name, status]));
  await expect.poll(statuses, { timeout: 240_000, interval: 500 }).toMatchObject({
    "api-guide": "done",
    synonyms: "waiting",
    "release-2.4": "waiting",
    changelog: "done",
    "orders-uuid": "waiting",
    "cart-race": "working",
    e2e: "working",
    cleanup: "blocked",
    rounding: "waiting",
    currencies: "waiting",
  });
  await fleet.untilWakes("release-2.4", [{ state: "answered" }, { state: "answered" }]);
  return fleet;
}

const TOTAL = `export function total(lines: Line[], rate: number): number {
  const net = lines.reduce((sum, line) => sum + line.price * line.count, 0);
  return net * (1 + rate);
}
`;
const ROUNDED_TOTAL = `/** In whole cents. Tax is rounded for each line, as on the invoice. */
export function total(lines: Line[], rate: number): number {
  const gross = (line: Line) => Math.round(line.price * line.count * (1 + rate));
  return lines.reduce((sum, line) => sum + gross(line), 0);
}
`;

/** A plan of which one task has landed, one is landing, and one waits for a review. */
async function addPlan(fleet) {
  const cwd = folderIn(fleet, "billing");
  const sh = makeRepository(cwd, { ...fleet.env, ...GIT_IDENTITY });
  fs.writeFileSync(join(cwd, "src/total.ts"), TOTAL);
  fs.writeFileSync(join(fleet.folder, "total.ts"), ROUNDED_TOTAL);
  sh(
    "git config user.name Dev; git config user.email dev@example.com; git add .; git commit -qm total",
  );
  const text = `# billing
agent: exec
land: main

## schema
touch schema.sql; echo Amounts are whole cents

## rounding
after: schema
check: review:me
cp ${fleet.folder}/total.ts src; echo 'Tax is now rounded for each line.' > CHANGES.md

## currencies
after: schema
check: cmd:npm run slow
touch currencies.ts

## invoices
after: rounding, currencies
echo Draw invoices
`;
  await fleet.client.plan({ cwd, text });
}

function makeCheckouts(fleet) {
  const github = new GitHubStandIn().serve(fleet);
  const folders = {};
  for (const [name, [branch, number, title, checks]] of Object.entries(CHECKOUTS)) {
    const folder = folderIn(fleet, name);
    folders[name] = folder;
    git(fleet, folder, "init", "--initial-branch", branch);
    if (number === undefined) continue;
    git(fleet, folder, "remote", "add", "origin", REMOTE);
    github.run(
      github.open({ number, title, branch, sha: String(number).padEnd(40, "a") }).sha,
      checks,
    );
  }

  const trusted = Object.values(folders).map((path) => [path, { hasTrustDialogAccepted: true }]);
  const config = { hasCompletedOnboarding: true, projects: Object.fromEntries(trusted) };
  fs.writeFileSync(join(fleet.env.HOME, ".claude.json"), JSON.stringify(config));
  return folders;
}

function writeProgram(fleet, name, script) {
  fs.writeFileSync(join(fleet.bin, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
}

import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Fleet } from "./support/fleet.ts";

async function helpFrom(fleet) {
  const { code, stdout, stderr } = await fleet.bestir(["report", "--help"]);
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  expect(stdout).toContain("Usage: bestir report");
}

function withRunFolder() {
  const fleet = new Fleet();
  fs.mkdirSync(fleet.home.run, { recursive: true });
  const folder = join(fleet.home.run, "code");
  return { fleet, folder, caches: () => fs.readdirSync(folder).map((name) => join(folder, name)) };
}

test("a command's compiled code is kept, used again, and replaced if it is cut short or damaged", async () => {
  const { fleet, caches } = withRunFolder();
  await helpFrom(fleet);
  const [cache] = caches();
  const { ino } = fs.statSync(cache);
  await helpFrom(fleet);
  expect(fs.statSync(cache).ino).toBe(ino);

  fs.truncateSync(cache, 1_000);
  await helpFrom(fleet);
  expect(fs.statSync(cache).size).toBeGreaterThan(1_000);

  const damaged = fs.readFileSync(cache).fill(0, 8_192, 12_288);
  fs.writeFileSync(cache, damaged);
  await helpFrom(fleet);
  expect(fs.readFileSync(cache).equals(damaged)).toBe(false);
});

test("the code of an earlier build goes after a week", async () => {
  const { fleet, folder, caches } = withRunFolder();
  const earlier = join(folder, "earlier");
  fs.mkdirSync(folder);
  fs.writeFileSync(earlier, "");
  fs.utimesSync(earlier, 0, 0);
  await helpFrom(fleet);
  expect(caches()).not.toContain(earlier);
});

test("a command works where its code cannot be kept, and makes no home for it", async () => {
  const homeless = new Fleet();
  await helpFrom(homeless);
  expect(fs.existsSync(homeless.home.root)).toBe(false);

  const { fleet, folder } = withRunFolder();
  fs.writeFileSync(folder, "");
  await helpFrom(fleet);
});

import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Fleet, ROOT } from "./support/fleet.ts";

test("services that an upgrade left running take old work, and refuse what they would ignore", async () => {
  const fleet = new Fleet();
  const { client, cwd } = fleet;
  const first = await fleet.run("exec", "first", "true");
  const { pid } = (await client.stack.status()).services.find(({ name }) => name === "runner");
  const note = join(fleet.home.run, `${pid}.json`);
  const { namespace: _, ...old } = JSON.parse(fs.readFileSync(note, "utf8"));
  fs.writeFileSync(note, JSON.stringify({ ...old, version: "0.0.1" }));

  const run = (more) => client.run({ agent: "exec", prompt: "true", cwd, ...more });
  for (const act of [
    () => run({ after: [first] }),
    () => run({ env: { A: "b" } }),
    () => client.plan({ text: "## one\nagent: exec\n\ntrue", cwd }),
    () => client.land(first),
    () => run({ pr: true }),
    () =>
      client.schedules.add({ name: "s", when: { everyMs: 1e6 }, prompt: "x", cwd, land: "main" }),
  ]) {
    await expect(act(), String(act)).rejects.toThrow("from before the upgrade");
  }
  await run({});
  expect((await fleet.bestir(["up", "-d"])).stderr).toContain("from another build");
});

test("an agent's bestir waits until npm has unpacked all of the new package", async () => {
  const fleet = new Fleet();
  await fleet.up();
  const root = join(fleet.folder, "bestir-package");
  const dist = join(root, "services/cli/dist");
  for (const folder of [dist, join(fleet.folder, ".bestir-old")])
    fs.mkdirSync(folder, { recursive: true });
  fs.writeFileSync(join(dist, "main.js"), 'require("./last.js")');
  const script = fs
    .readFileSync(join(fleet.home.bin, "bestir"), "utf8")
    .replaceAll(ROOT, root)
    .replace(/^for old in .*?\/\.bestir-/m, `for old in ${fleet.folder}/.bestir-`);
  // A file arrives during each of its pauses, and the third is the one that it needs.
  const unpack = `sleep() {
    if [ -e ${dist}/b ]; then echo 'console.log("whole")' > ${dist}/last.js
    elif [ -e ${dist}/a ]; then : > ${dist}/b
    else : > ${dist}/a; fi
  }`;
  expect(execFileSync("sh", ["-c", `${unpack}\n${script}`], { encoding: "utf8" })).toBe("whole\n");

  // No test can set a folder's time of change, so the age that counts as long is made none.
  const muchLater = `sleep() { echo waited; }\n${script.replace(/-cmin \+\d+/, "-cmin +0")}`;
  await expect
    .poll(() => execFileSync("sh", ["-c", muchLater], { encoding: "utf8" }))
    .toBe("whole\n");
});

import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { setUpClaude } from "../support/claude.ts";
import { ROOT } from "../support/fleet.ts";
import { Model } from "../support/model.ts";
import { GIT_URL, Machine, TARBALL } from "./machine.ts";

const FROM_TARBALL = { words: [TARBALL], version: manifest.version };
const FROM_GIT = { words: [`--allow-scripts=${GIT_URL}`, GIT_URL], version: "99.0.0" };

// Each Node gets both kinds of install, and each kind is once the upgrade.
test.for([
  ["oldest", "git, then the tarball", FROM_GIT, FROM_TARBALL],
  ["lts", "the tarball, then git", FROM_TARBALL, FROM_GIT],
])("on the %s Node it installs from %s, under running agents", async ([node, , first, second]) => {
  const model = await Model.start();
  const machine = new Machine(node);
  setUpClaude(machine, model);
  fs.copyFileSync(join(import.meta.dirname, "consumer.mts"), join(machine.cwd, "consumer.mts"));
  fs.writeFileSync(join(machine.cwd, "package.json"), "{}");
  machine.handOver();
  expect(await machine.run("id", "-u")).not.toBe("0");
  const compilers = "for c in cc gcc g++ clang make python3; do command -v $c; done; true";
  expect(await machine.run("sh", "-c", compilers)).toBe("");

  await expectQuietInstall(machine, first.words);
  await expectToWork(machine, first.version);

  const gate = (name) => `until [ -e ${name} ]; do sleep 0.05; done`;
  const open = (name) => fs.writeFileSync(join(machine.cwd, name), "");
  model
    .on(/LEAD/, `bestir run --agent exec --name child '${gate("after")}; echo CHILD-DONE'`)
    .on(/CHILD-DONE/, "bestir report done 'Heard it.'");
  await machine.json("run", "--name", "lead", "LEAD");
  // It calls the command while npm has the program away.
  const hasty = `until [ ! -e ${machine.installed}/${manifest.bin.bestir} ]; do sleep 0.01; done; bestir report done 'In between.'`;
  await machine.json("run", "--agent", "exec", "--name", "hasty", hasty);
  const show = (name) => () => machine.json("show", name);
  await expect.poll(show("lead")).toMatchObject({ status: "waiting" });
  await expect.poll(show("hasty")).toMatchObject({ status: "working" });
  const { pid } = await machine.json("show", "lead");

  await expectQuietInstall(machine, second.words);
  await machine.run("bestir", "down");
  await machine.run("bestir", "up", "--detach");
  const { services } = await machine.json("status");
  const versions = Object.fromEntries(services.map(({ name, version }) => [name, version]));
  expect(versions).toMatchObject({ "pty-host": first.version, runner: second.version });
  await expect.poll(show("lead")).toMatchObject({ status: "waiting", pid });
  expect((await machine.json("wait", "hasty")).outcome.text).toBe("In between.");

  open("after");
  expect((await machine.json("wait", "lead")).outcome.text).toBe("Heard it.");
  expect(await machine.json("wakes", "lead")).toMatchObject([{ via: "warm" }]);
  await expectToWork(machine, second.version);
});

async function expectQuietInstall(machine, words) {
  const output = await machine.run("sh", "-c", 'npm install --global "$@" 2>&1', "sh", ...words);
  expect.soft(output, words.at(-1)).not.toMatch(/warn/i);
}

async function expectToWork(machine, version) {
  expect(fs.lstatSync(machine.installed).isDirectory()).toBe(true);
  for (const name of Object.keys(manifest.bin)) {
    expect(await machine.run(name, "--version"), name).toContain(version);
  }
  for (const units of ["infra/systemd", "infra/launchd"]) {
    const under = (root) => fs.readdirSync(join(root, units));
    expect(under(machine.installed)).toEqual(under(ROOT));
  }
  expect(await machine.json("demo")).toMatchObject({ seen: 5, lost: 0, duplicated: 0 });

  await machine.run("npm", "link", "bestir");
  // Each native module is loaded, since no compiler could have made up for a missing build.
  for (const name of Object.keys(manifest.dependencies)) {
    await machine.run(
      "node",
      "-e",
      `require(require.resolve("${name}", { paths: ["${machine.installed}"] }))`,
    );
  }
  const frame = 'require("bestir/schema.json").$defs.TerminalFrame.oneOf.length';
  expect(await machine.run("node", "-p", frame)).toBe("4");
  const fanOut = join(machine.installed, "examples/fan-out.mjs");
  expect(await machine.run("node", fanOut, "--agent", "exec", "echo hi", ".")).toBe(
    '.: done: "hi"',
  );

  // With no types of Node's, and with the package's own declarations checked too.
  const flags = [
    "--strict",
    "--module",
    "nodenext",
    "--target",
    "es2022",
    "--skipLibCheck",
    "false",
  ];
  execFileSync(join(ROOT, "node_modules/.bin/tsc"), [...flags, "consumer.mts"], {
    cwd: machine.cwd,
    stdio: "inherit",
  });
  expect(await machine.run("node", "consumer.mjs")).toBe("done typed");

  const hello = { jsonrpc: "2.0", id: 1, method: "tools/list" };
  const answer = await machine.run("sh", "-c", `echo '${JSON.stringify(hello)}' | bestir mcp`);
  expect(JSON.parse(answer).result.tools).toHaveLength(11);

  const { url } = await machine.json("dashboard");
  const page = await (await fetch(url)).text();
  const assets = [...page.matchAll(/(?:src|href)="(?!data:|#)([^"]+)"/g)].map(([, path]) => path);
  expect(assets.length).toBeGreaterThan(0);
  for (const path of assets) expect((await fetch(new URL(path, url))).status, path).toBe(200);
}

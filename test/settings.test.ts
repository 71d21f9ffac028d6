import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Fleet } from "./support/fleet.ts";

const SECRET = "sk-never-on-the-bus";

function writeSettings(fleet, text) {
  fs.mkdirSync(fleet.home.root, { recursive: true });
  fs.writeFileSync(fleet.home.settings, text);
}

test("config gives each value and its source, and masks secrets", async () => {
  const fleet = new Fleet({ BESTIR_LEASE: "7s" });
  const profile = `[profiles.own]\nagent = "exec"\nenv = { KEY = "${SECRET}" }`;
  writeSettings(
    fleet,
    `lease = "1s"\npatience = "2s"\nnats_url = "${SECRET}@h"\nstal_after = 1\n${profile}\n[profiles.kindless]`,
  );
  const [text, json] = await Promise.all([
    fleet.bestir(["config"]),
    fleet.bestir(["config", "--json"]),
  ]);
  expect(text.stdout).toMatch(/^lease +\$BESTIR_LEASE +7s$/m);
  expect(text.stdout).toMatch(/^patience +file +2s$/m);
  expect(text.stdout).toMatch(/^park_after +default +15m$/m);
  expect(text.stdout).toMatch(/^own +exec +KEY=\*+$/m);
  expect(text).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("Did you mean stall_after?"),
  });
  expect(JSON.parse(json.stdout).settings).toContainEqual(
    expect.objectContaining({ key: "nats_url", source: "file", value: "********" }),
  );
  expect(text.stderr).toMatch(/profile kindless .* needs agent = "KIND"/);
  expect(text.stdout + json.stdout).not.toContain(SECRET);
});

test("a profile gives a session its command, arguments and variables, which stay on the host", async () => {
  const fleet = new Fleet();
  const { client, home } = fleet;
  const seen = join(fleet.folder, "seen");
  const wrapper = join(fleet.folder, "my wrapper");
  const script = `#!/bin/sh\necho "$KEY $(command -v claude) $*" > ${seen}\nexec sleep 600\n`;
  fs.writeFileSync(wrapper, script, { mode: 0o700 });
  await fleet.up();
  const env = `env = { KEY = "${SECRET}" }`;
  writeSettings(
    fleet,
    `agent = "job"
    [profiles.job]\nagent = "exec"\nargs = ["first"]\n${env}
    [profiles.wrapped]\nagent = "claude"\ncommand = ["${wrapper}", "lead"]\nargs = ["--model", "m"]\n${env}
    [profiles.lost]\nagent = "claude"\ncommand = "npx claude"
    [profiles.script]\nagent = "scripted"\n${env}`,
  );

  const job = await fleet.json([
    "run",
    `test "$1 $2 \${#KEY}" = "first second ${SECRET.length}"`,
    "--",
    "second",
  ]);
  await fleet.until(job.id, { status: "done", agent: "exec", args: ["second"] });
  await client.run({ agent: "wrapped", prompt: "hello", cwd: fleet.cwd });
  // The wrapper finds the real program, not itself.
  await expect
    .poll(() => fs.readFileSync(seen, "utf8"))
    .toMatch(new RegExp(`^${SECRET} ${fleet.bin}/claude lead .*--model m`));
  await expect(client.run({ agent: "lost", prompt: "x" })).rejects.toThrow(
    /"npx claude", which is no program/,
  );
  await expect(client.run({ agent: "wraped", prompt: "x" })).rejects.toThrow(
    /Did you mean wrapped/,
  );

  // An agent with a profile restarts the stack, and then reports while the file is half edited.
  const gate = fleet.gate("edited");
  const restarted = join(fleet.folder, "restarted");
  const prompt = `$ bestir down && bestir up -d && touch ${restarted}; ${gate.wait}\nreport done kept`;
  const { id } = await client.run({ agent: "script", prompt, cwd: fleet.cwd });
  await expect.poll(() => fs.existsSync(restarted)).toBe(true);
  const plain = await client.run({ agent: "exec", prompt: 'test -z "$KEY"', cwd: fleet.cwd });
  await fleet.until(plain.id, { status: "done" });
  writeSettings(fleet, "nats_url = ");
  gate.open();
  await fleet.until(id, { status: "done", outcome: { text: "kept" } });

  // grep exits 2 if a temporary file goes while it looks, so only its findings count.
  const holders = spawnSync("grep", ["-rls", SECRET, home.root], { encoding: "utf8" }).stdout;
  expect(holders).toContain("environment.json");
  expect(holders.split("\n").filter((path) => !path.endsWith("environment.json"))).toEqual([""]);
});

test("a session whose profile has gone before its launch fails, and says so", async () => {
  const fleet = new Fleet();
  writeSettings(fleet, '[profiles.job]\nagent = "exec"');
  await fleet.up();
  await fleet.client.halt("pause");
  const { id } = await fleet.client.run({ agent: "job", prompt: "true", cwd: fleet.cwd });
  writeSettings(fleet, "");
  await fleet.client.halt("off");
  await expect
    .poll(async () => JSON.stringify(await fleet.client.why(id)))
    .toMatch(/no agent \\"job/);
});

import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Fleet } from "./support/fleet.ts";
import { Caller } from "./support/gateway.ts";
import { mcpClient } from "./support/mcp.ts";
import { GIT_IDENTITY, makeRepository } from "./support/repository.ts";

const fleet = new Fleet(GIT_IDENTITY, afterAll);
const waiting = () => fs.readdirSync(join(fleet.home.root, "environments"));
const run = async (env, prompt, ...flags) =>
  (await fleet.json(["run", "--agent", "exec", ...flags, prompt], { env })).id;
const said = async (id) => (await fleet.until(id, { status: "done" })).outcome.text;

function program(path, script) {
  fs.mkdirSync(join(path, ".."), { recursive: true });
  fs.writeFileSync(path, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
}

let first = "";
beforeAll(async () => {
  makeRepository(fleet.cwd, fleet.env);
  const env = { A_KEY: "marked-a", GH_TOKEN: "marked-gh", BESTIR_CHECK_RETRIES: "7" };
  first = await run(env, "printenv A_KEY");
});

test("a stack that `run` started takes that shell's settings, and gives nobody else its keys", async () => {
  expect(await said(first)).toBe("marked-a");
  const prompt = 'echo "[$A_KEY$GH_TOKEN] $LANG $GIVEN"';
  expect(await said(await run({}, prompt))).toBe("[] C.UTF-8");
  const body = { agent: "exec", prompt, env: { GIVEN: "by HTTP" } };
  const { id } = (await (await Caller.of(fleet)).call("POST", "/api/sessions", { body })).body;
  expect(await said(id)).toBe("[] C.UTF-8 by HTTP");
  expect((await fleet.client.show(id)).exits.checkRetries).toBe(7);
});

test("a session, its hook, its check, its child and its follow-up have the caller's variables", async () => {
  const tools = join(fleet.folder, "venv");
  program(join(tools, "tool"), 'echo "$KEY $ADDED $EXPORTED" >> "$RECORD"');
  program(join(fleet.cwd, ".git/hooks/post-checkout"), "tool");
  const env = {
    PATH: `${tools}:${fleet.env.PATH}`,
    KEY: "marked-b",
    ADDED: "shell",
    RECORD: join(fleet.cwd, "record"),
  };
  const script =
    "tool; bestir wait $(EXPORTED=yes bestir run --agent exec --json tool | cut -d'\"' -f4)";
  const id = await run(env, script, "--worktree", "--check", "cmd:tool", "--env", "ADDED=marked=c");
  await said(id);
  fs.rmSync(join(fleet.cwd, ".git/hooks/post-checkout"));
  await fleet.json(["send", id, "tool"], { env: { KEY: "other" } });
  await fleet.until(id, { items: [{}, { outcome: { kind: "done" } }] });
  const line = "marked-b marked=c ";
  expect(fleet.read("record").split("\n")).toEqual([line, line, `${line}yes`, line, line, ""]);
  expect(waiting()).toEqual([]);
});

test("an agent that only the caller's PATH has is found, and a refusal leaves no file", async () => {
  const tools = join(fleet.folder, "agents");
  program(join(tools, "codex"), `touch ${tools}/ran; exit 1`);
  const refused = await fleet.bestir(["run", "--agent", "codex", "--key", "k", "Hello."]);
  expect(refused.stderr).toContain("There is no `codex` on the session's PATH");
  expect(waiting()).toEqual([]);
  const env = { PATH: `${tools}:${fleet.env.PATH}` };
  const { id } = await fleet.json(["run", "--agent", "codex", "--key", "k", "Hello."], { env });
  await expect.poll(() => fs.existsSync(join(tools, "ran"))).toBe(true);
  await fleet.client.abort(id);
});

test("a schedule and a plain terminal keep their caller's variables until they are removed", async () => {
  const add = ["add", "tick", "--every", "1s", "--agent", "exec", "--env", "B=marked-e"];
  await fleet.json(["schedule", ...add, 'echo "$A $B" >> ticks'], { env: { A: "marked-d" } });
  await expect.poll(() => fleet.read("ticks")).toMatch(/^(marked-d marked-e\n){2}/);
  await fleet.client.schedules.remove("tick");

  const open = ["term", "new", "--json", "--shell", "sh"];
  const { id } = JSON.parse((await fleet.bestir(open, { env: { A: "marked-f" } })).stdout);
  await fleet.client.terminals.sleep(id);
  await fleet.client.terminals.wake(id);
  await fleet.client.terminals.type(id, "printenv A > typed");
  await expect.poll(() => fleet.read("typed")).toBe("marked-f\n");
  await fleet.client.terminals.close(id);
  await expect.poll(waiting).toEqual([]);
});

test("MCP passes on the server's variables and adds `env`", async () => {
  const mcp = await mcpClient(fleet, { env: { A: "server" } });
  const { id } = await mcp.call("dispatch", {
    agent: "exec",
    prompt: "echo $A $B",
    env: { B: "b" },
  });
  expect(await said(id)).toBe("server b");
});

test.each([
  [{ env: { A: "1" }, host: "elsewhere" }, "only for work on this host"],
  [{ env: { A: "1" }, labels: [] }, "only for work on this host"],
  [{ env: { "A B": "1" } }, "A variable's name is"],
  [{ env: { BESTIR_SESSION: "1" } }, "Bestir sets BESTIR_SESSION itself"],
  [{ env: { A: "x".repeat(200_000) } }, "A is over 128 KiB"],
])("bad variables are refused: %#", async (options, words) => {
  await expect(fleet.client.run({ agent: "exec", prompt: "true", ...options })).rejects.toThrow(
    words,
  );
});

test("a repeated key swaps nothing, and its file is swept while a queued session's is kept", async () => {
  await fleet.client.halt("pause");
  const before = waiting();
  const added = () => waiting().filter((name) => !before.includes(name));
  const id = await run(
    { KEY: "marked-first" },
    '[ "$KEY" = "marked-$(echo first)" ]',
    "--key",
    "once",
  );
  await run({ KEY: "marked-second" }, "true", "--key", "once");
  const paths = added().map((name) => join(fleet.home.root, "environments", name));
  expect(paths.map((path) => fs.statSync(path).mode & 0o777)).toEqual([0o600, 0o600]);
  for (const path of paths) fs.utimesSync(path, 0, 0);
  await fleet.json(["down"]);
  await fleet.up();
  await expect.poll(added).toHaveLength(1);

  const holders = execFileSync("grep", ["-rlsE", "marked-(gh|[bdef])|marked=c", "."], {
    cwd: fleet.home.root,
    encoding: "utf8",
  });
  expect(
    holders
      .trim()
      .split("\n")
      .filter((path) => !/environment\.json$|^\.\/environments\//.test(path)),
  ).toEqual([]);
  await fleet.client.halt("off");
  await said(id);
});

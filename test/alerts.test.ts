import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { Fleet, readLines } from "./support/fleet.ts";

/** Takes alerts on loopback. `answer` gives each one's status, and may take its time. */
async function receiver() {
  const hook = { posts: [], answer: () => 200 };
  const server = createServer(async (request, response) => {
    const alert = await json(request);
    hook.posts.push({ ...alert, headers: request.headers });
    response.writeHead(await hook.answer(alert)).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  hook.url = `http://me:p%40ss@127.0.0.1:${server.address().port}/hook-secret`;
  return hook;
}

test("each event is alerted once on each channel, across restarts, and history never is", async () => {
  const fleet = new Fleet();
  const run = async (agent, name, prompt, more = {}) =>
    (await fleet.client.run({ agent, name, prompt, cwd: fleet.cwd, ...more })).id;
  await fleet.up();
  await fleet.until(await run("exec", "history", "exit 1"), { status: "failed" });
  await fleet.json(["down"]);

  const hook = await receiver();
  const [piped, titles, shown] = ["piped", "titles", "shown"].map((name) =>
    join(fleet.folder, name),
  );
  fs.writeFileSync(join(fleet.bin, "notify-send"), `#!/bin/sh\necho "$4" >> ${shown}\n`, {
    mode: 0o755,
  });
  fs.writeFileSync(
    fleet.home.settings,
    `alert_webhook = "${hook.url}"
     alert_desktop = true
     alert_command = 'cat >> ${piped}; printf "%s\\n" "$BESTIR_ALERT_TITLE" >> ${titles}'`,
  );
  fs.mkdirSync(join(fleet.home.root, "alerts"));
  fs.writeFileSync(join(fleet.home.root, "alerts", "desktop.json"), "damaged");
  await fleet.up();

  // While the webhook hangs, a wake goes through, and so do the other channels.
  let release = null;
  hook.answer = () =>
    new Promise((resolve) => {
      release = resolve;
    });
  const name = "$(touch ran) `touch ran`";
  const boss = await run("scripted", name, "$ bestir ask 'Go on?'\nwait 2\nAll done.");
  await expect.poll(() => hook.posts).toMatchObject([{ kind: "question", text: "Go on?" }]);
  await run("exec", "child", "true", { parent: boss });
  await fleet.untilWakes(boss, [{ kind: "done", state: "answered" }]);
  await expect.poll(() => fs.existsSync(titles)).toBe(true);

  // A try that fails is made again, under the same id.
  hook.answer = () => 200;
  release(500);
  await expect.poll(() => hook.posts.length).toBe(2);
  const [first, second] = hook.posts;
  expect(second).toEqual(first);
  expect(first.headers).toMatchObject({
    "idempotency-key": first.id,
    authorization: `Basic ${btoa("me:p@ss")}`,
  });

  // The question still stands after the restart, and a command has failed meanwhile.
  const gate = fleet.gate("night");
  await fleet.until(await run("exec", "night", `${gate.wait}; exit 3`), { status: "working" });
  await fleet.json(["down"]);
  gate.open();
  await fleet.up();
  await expect.poll(() => hook.posts.length).toBe(3);
  await fleet.client.answer(boss, "Yes.");
  await expect.poll(() => hook.posts.length).toBe(4);
  await expect.poll(() => readLines(piped).length).toBe(3);
  await fleet.json(["down"]);

  const expected = [`"${name}" has a question`, '"night" failed', `"${name}" is done`];
  expect(hook.posts.slice(1).map(({ title }) => title)).toEqual(expected);
  expect(readLines(piped)).toEqual(hook.posts.slice(1).map(({ headers, ...alert }) => alert));
  for (const path of [titles, shown])
    expect(fs.readFileSync(path, "utf8")).toBe(`${expected.join("\n")}\n`);
  expect(fs.existsSync(join(fleet.env.HOME, "ran"))).toBe(false);
  expect(fleet.logs()).not.toContain("hook-secret");
});

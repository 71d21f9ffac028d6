import * as fs from "node:fs";
import { join } from "node:path";
import { Bucket } from "@bestir/bus";
import { Claim } from "@bestir/protocol";
import getPort from "get-port";
import { expect, test } from "vitest";
import { Fleet } from "../support/fleet.ts";
import { dispatchTo, joinHost, openCentre, wakesHeard } from "../support/hosts.ts";
import { person } from "../support/person.ts";

const YEAR_MS = 365 * 24 * 60 * 60 * 1000;
const HOUR_MS = 60 * 60 * 1000;

const refusal = (text) => ({ code: 1, stderr: expect.stringMatching(text) });

test("clocks a year ahead and a year behind reorder nothing, end nothing and expire no claim", async () => {
  const centre = await openCentre();
  const { client } = centre;
  const NODE_OPTIONS = `--import ${join(import.meta.dirname, "skewed-clock.mjs")}`;
  const skewed = (name, skewMs) => {
    const machine = new Fleet({ NODE_OPTIONS, SKEW_MS: String(skewMs), BESTIR_LEASE: "1h" });
    return joinHost(centre, name, ["--allow-host", "all"], machine);
  };
  const [ahead, behind] = await Promise.all([skewed("ahead", YEAR_MS), skewed("behind", -YEAR_MS)]);
  const claims = new Bucket(await centre.bus(), "claims", Claim);

  for (const [host, other, skewMs] of [
    [ahead, behind, YEAR_MS],
    [behind, ahead, -YEAR_MS],
  ]) {
    const gate = centre.gate(host.name);
    const child = `of-${host.name}`;
    const prompt = [dispatchTo(other, child, gate.wait), "$ bestir await time 1s", "wait 2"].join(
      "\n",
    );
    const { id } = await client.run({ agent: "scripted", host: host.name, cwd: host.cwd, prompt });
    await centre.untilWakes(id, [{ kind: "wait", state: "answered" }]);
    const { value: before } = await claims.get(`${host.name}.${id}`);
    expect(Math.round((before.expiresAt - Date.now() - skewMs) / HOUR_MS)).toBe(1);

    // It would take over a claim that it thought had expired.
    await host.service("runner");
    gate.open();
    const session = await centre.until(id, { status: "done" });
    const wakes = await client.wakes(id);
    expect(wakes).toMatchObject([{ kind: "wait" }, { kind: "done" }]);
    expect(wakesHeard(host, session)).toEqual(wakes.map((wake) => wake.id));
    expect((await claims.get(`${host.name}.${id}`)).value).toMatchObject({
      owner: before.owner,
      epoch: before.epoch,
    });

    const { trail } = await client.why(child);
    const steps = trail.map(({ step }) => step);
    expect(steps.indexOf("decided")).toBeGreaterThan(steps.indexOf("reported"));
    expect(steps.lastIndexOf("recorded")).toBeGreaterThan(steps.indexOf("minted"));
    for (const { at } of trail) expect(Math.abs(at - Date.now())).toBeLessThan(HOUR_MS);
  }
});

test("a second machine under one name is caught, with the same token or with a copy of the home", async () => {
  const centre = await openCentre();
  const first = await joinHost(centre, "a");
  const second = new Fleet();
  expect(await second.bestir(["join", first.token])).toMatchObject(
    refusal(/Another machine is host a/),
  );
  expect(fs.existsSync(join(second.home.root, "joined.json"))).toBe(false);

  const clone = new Fleet();
  fs.cpSync(first.home.root, clone.home.root, {
    recursive: true,
    filter: (path) => path !== first.home.run,
  });
  expect(await clone.bestir(["up", "--detach"])).toMatchObject(refusal(/with a copy of this home/));
  await clone.service("pty-host");
  const runner = clone.start("bestir-runner");
  await expect.poll(() => runner.output.stderr).toContain("with a copy of this home");
  expect(runner.output.stderr).not.toContain('"ready"');

  // Removing a host tells the parents of its sessions, and frees its name for a new token.
  const prompt = [dispatchTo(first, "child", "sleep 600"), "wait"].join("\n");
  const lead = await centre.run("scripted", "lead", prompt, "--allow-host", "a");
  await centre.until("child", { status: "working" });
  expect(await centre.bestir(["host", "remove", "a"])).toMatchObject(
    refusal(/1 unfinished session\./),
  );
  await centre.json(["host", "remove", "a", "--force"]);
  await centre.untilWakes(lead, [{ kind: "aborted", state: "answered" }]);
  await joinHost(centre, "a", [], second);
  expect(await first.bestir(["up", "--detach"])).toMatchObject(refusal(/refused the credential/));
  const where = ["--host", "a", "--cwd", second.cwd];
  const id = await centre.run("exec", "where", "echo $BESTIR_HOME", ...where);
  await centre.until(id, { outcome: { text: second.home.root } });
});

test("a person attaches to another host's terminal, and a host outlasts the centre's absence", async () => {
  const centre = await openCentre();
  const a = await joinHost(centre, "a");
  const { id: terminal } = await centre.client.terminals.open({ host: "a", shell: "/bin/sh" });
  const viewer = person(centre, ["attach", terminal]);
  await viewer.sees("Attached.");
  viewer.resize(91, 27);
  await viewer.enter('until [ "$(stty size)" = "27 91" ]; do sleep 0.1; done; seq 200000');
  await viewer.sees("199999\n200000");
  expect(await viewer.detach()).toBe(0);

  const gate = centre.gate("work");
  const work = `${gate.wait}; bestir report done offline`;
  const id = await centre.run("exec", "work", work, "--host", "a", "--cwd", a.cwd);
  await centre.until(id, { status: "working" });
  await centre.json(["down"]);
  await a.json(["down"]);
  const alone = await a.bestir(["up", "--detach"]);
  expect(alone).toMatchObject({ code: 0, stderr: expect.stringContaining("keep trying") });
  gate.open();
  await expect.poll(() => fs.readdirSync(a.home.spool)).not.toEqual([]);

  // The centre listens as it did, without being told to again.
  expect((await centre.up()).listening.address).toBe(centre.listening.address);
  await centre.until(id, { outcome: { kind: "done", text: "offline" } });
  expect(await centre.json(["up", "--detach", "--listen", "off"])).toMatchObject({
    listening: null,
  });
  expect(await centre.bestir(["host", "add", "b"])).toMatchObject(
    refusal(/closed to other machines/),
  );
  expect(await centre.client.show(id)).toMatchObject({ status: "done" });
});

test("a token trusts its own centre's certificate, and no other on the same address", async () => {
  const centre = await openCentre();
  const { token } = await centre.json(["host", "add", "a"]);
  await centre.json(["down"]);
  await new Fleet().json(["up", "--detach", "--listen", centre.listening.address]);
  const a = new Fleet();
  expect(await a.bestir(["join", token])).toMatchObject(refusal(/Cannot join: .*certificate/));
  expect(await a.bestir(["join", token.slice(0, -40)])).toMatchObject(
    refusal(/only a part of one/),
  );
  expect(await centre.bestir(["up", "--detach"])).toMatchObject(refusal(/something else has port/));
  await centre.json(["up", "--detach", "--listen", `127.0.0.1:${await getPort()}`]);
});

import { Client } from "@bestir/client";
import { expect, onTestFinished, test, vi } from "vitest";
import { Fleet } from "./support/fleet.ts";
import { crash, Shell } from "./support/terminals.ts";

function clientFor(fleet, session) {
  const client = new Client({ env: { ...fleet.env, BESTIR_SESSION: session } });
  onTestFinished(() => client.close());
  return client;
}

test("a terminal that a session opens speaks as that session, also after a sleep and a restore", async () => {
  const fleet = new Fleet();
  const opens = `bestir term new --shell bash --json > opened; ${fleet.gate("end").wait}`;
  const kid = await fleet.run("exec", "kid", opens, "--max-depth", "0");
  const { id } = await vi.waitFor(() => JSON.parse(fleet.read("opened")), 30_000);
  const shell = Object.assign(new Shell(), { fleet, id });
  const own = clientFor(fleet, kid);
  const isRefused = async (round) => {
    const acts = "bestir answer kid yes; BESTIR_SESSION= bestir halt pause";
    await own.terminals.type(id, `(${acts}) 2>&1 | grep -c 'Only a person' | sed s/^/${round}=/`);
    await shell.prints(`${round}=2`);
  };

  await isRefused("opened");
  await own.terminals.sleep(id);
  await shell.wake();
  await isRefused("woken");

  const { snapshot } = await shell.shows({ foreground: { name: "bash" } });
  await crash(fleet, "pty-host");
  await shell.shows({
    foreground: { pid: expect.toSatisfy((pid) => pid !== snapshot.foreground.pid) },
  });
  await isRefused("restored");
  expect((await fleet.client.halt()).mode).toBe("off");
});

test("a session drives only what is its own, and does nothing that is kept for a person", async () => {
  const fleet = new Fleet();
  const { cwd } = fleet;
  const waits = fleet.gate("end").wait;
  const me = await fleet.run("pull", "me", "Lead.");
  const other = await fleet.run("exec", "other", waits);
  const users = await Shell.open(fleet);
  const session = clientFor(fleet, me);
  const command = await session.run({ agent: "exec", prompt: waits, cwd });
  const agent = await session.run({ agent: "scripted", prompt: `$ ${waits}`, cwd });
  const { terminal: othersTerminal } = await fleet.until(other, { status: "working" });
  const attach = (target) => session.attach(target, { size: null, onOutput() {} });

  for (const act of [
    () => session.terminals.type(users.id, "true"),
    () => session.terminals.sleep(users.id),
    () => session.terminals.wake(users.id),
    () => session.terminals.close(users.id),
    () => attach(users.id),
  ]) {
    await expect(act(), String(act)).rejects.toThrow("did not open terminal");
  }
  for (const act of [
    () => session.send(other, "true"),
    () => session.abort(other),
    () => session.retry(other),
  ]) {
    await expect(act(), String(act)).rejects.toThrow("not below this session");
  }
  for (const act of [
    () => attach(other),
    () => attach(othersTerminal),
    () => attach(agent.id),
    () => session.answer(me, "yes"),
    () => session.dismiss(me),
    () => session.halt("pause"),
    () => session.prune(),
    () => session.schedules.add({ name: "s", when: { everyMs: 1e6 }, prompt: "true", cwd }),
    () => session.schedules.remove("s"),
    () => session.hosts.set(users.host, { draining: true }),
  ]) {
    await expect(act(), String(act)).rejects.toThrow("Only a person");
  }
  await expect(session.terminals.open({ host: "elsewhere" })).rejects.toThrow("--allow-host");

  const own = await session.terminals.open({ shell: "sh", cwd });
  for (const target of [own.id, command.id]) {
    const attachment = await attach(target);
    attachment.detach();
    expect(await attachment.ended).toBe("detached");
  }
  expect((await session.screen(users.id)).live).toBe(true);

  const checks = ["cmd:! bestir halt pause && ! bestir dashboard"];
  const checked = await fleet.client.run({ agent: "exec", prompt: "true", cwd, checks });
  expect((await fleet.client.wait(checked.id)).status).toBe("done");
});

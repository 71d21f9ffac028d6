import { Bus, busAddress, Control, Replica } from "@bestir/bus";
import { jetstreamManager } from "@nats-io/jetstream";
import { expect, onTestFinished, test, vi } from "vitest";
import { Fleet } from "./support/fleet.ts";
import { Tripwire } from "./support/tripwire.ts";

/** Left to the client, a dropped consumer is not even missed until 30 s have passed. */
const SOONER_THAN_THE_CLIENT = { timeout: 25_000 };

test("after a sleep, readers whose consumers the server has dropped unannounced go on where they were", async () => {
  const fleet = new Fleet();
  const before = await fleet.run("exec", "before", "true");
  await fleet.until(before, { status: "done" });
  const { consumers } = await jetstreamManager((await fleet.bus()).nats);
  const list = async () => {
    const lists = ["ITEMS", "WAKES", "KV_control"].map((stream) => consumers.list(stream).next());
    return (await Promise.all(lists)).flat();
  };
  const others = (await list()).map(({ name }) => name);
  const wire = await Tripwire.start(fleet);
  const bus = await Bus.connect(
    await busAddress(fleet.home, { BESTIR_NATS_URL: wire.url }),
    "test",
  );
  onTestFinished(() => bus.close());
  const [replica, control] = [await Replica.open(bus, console), await Control.open(bus)];

  wire.unheard = /^HMSG.*\r\nNATS\/1.0 (409|503)/;
  for (const { stream_name, name } of await list()) {
    if (!others.includes(name)) await consumers.delete(stream_name, name);
  }
  const { id } = await fleet.client.run({ agent: "exec", prompt: "true", cwd: "/" });
  await fleet.client.halt("pause");
  const now = Date.now;
  const clock = vi.spyOn(Date, "now").mockImplementation(() => now() + 75_000);
  onTestFinished(() => clock.mockRestore());

  const seen = () => [[...replica.ledger.sessions.keys()], control.values.get("halt")?.mode];
  await expect.poll(seen, SOONER_THAN_THE_CLIENT).toEqual([[before, id], "pause"]);
  // An entry that was read twice would have been set aside.
  expect([replica.setAside, bus.isClosed]).toEqual([[], false]);
});

test("a stack that runs and does not answer is not met with advice to start it", async () => {
  const fleet = new Fleet();
  await fleet.up();
  const wire = await Tripwire.start(fleet);
  wire.unheard = /^H?MSG/;
  const { stderr } = await fleet.bestir(["ls"], { env: { BESTIR_NATS_URL: wire.url } });
  expect(stderr).toMatch(/not answering.*processes are running.*bestir doctor/);
});

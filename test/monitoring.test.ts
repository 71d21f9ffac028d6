import { once } from "node:events";
import { createServer } from "node:net";
import { jetstreamManager } from "@nats-io/jetstream";
import { expect, test } from "vitest";
import { Fleet } from "./support/fleet.ts";
import { Caller } from "./support/gateway.ts";

/** A port that is free, as is the one after it. */
async function freePorts() {
  const listen = (port) => {
    const server = createServer().listen(port, "127.0.0.1");
    return once(server, "listening").then(
      () => server,
      () => null,
    );
  };
  const first = await listen(0);
  const { port } = first.address();
  const second = await listen(port + 1);
  for (const server of [first, second]) server?.close();
  return second === null ? freePorts() : port;
}

test("every service has /metrics, and a /healthz that fails while its consumer is stuck", async () => {
  const port = await freePorts();
  const fleet = new Fleet({ BESTIR_MONITOR_PORT: String(port) });
  const ports = { services: port, ptyHost: port + 1 };
  const get = (which, path) => fetch(`http://127.0.0.1:${ports[which]}${path}`);
  const lines = async (which) => (await (await get(which, "/metrics")).text()).split("\n");
  await fleet.run("scripted", "boss", "dispatch job exec\n  true\nwait\n$ bestir ask Next?\nwait");
  await expect.poll(() => fleet.client.inbox()).toHaveLength(1);
  await fleet.until("boss", { status: "waiting" });
  ports.gateway = (await Caller.of(fleet)).port;

  const services = ["producer", "fold", "wake-router", "runner", "gateway"];
  await expect
    .poll(() => lines("gateway"))
    .toEqual(
      expect.arrayContaining([
        ...services.map((service) => `bestir_healthy{service="${service}"} 1`),
        'bestir_sessions{service="wake-router",status="waiting"} 1',
        'bestir_sessions{service="wake-router",status="failed"} 0',
        'bestir_wakes{service="wake-router",state="answered"} 1',
        'bestir_inbox_entries{service="wake-router",kind="question"} 1',
        'bestir_messages_written_total{service="wake-router",stream="WAKES"} 1',
        'bestir_messages_read_total{service="runner",stream="WAKES"} 1',
        expect.stringMatching(/^process_resident_memory_bytes \d+/),
      ]),
    );
  expect(await lines("ptyHost")).toContain('bestir_ptys{service="pty-host"} 1');
  for (const which of Object.keys(ports)) expect((await get(which, "/healthz")).status).toBe(200);

  // The fold's consumer stays, and is given nothing more.
  const bus = await fleet.bus();
  const { consumers } = await jetstreamManager(bus.nats);
  const [{ name }] = await consumers.list("TERMINAL_EVENTS").next();
  await consumers.update("TERMINAL_EVENTS", name, { filter_subject: "terminal.nobody.>" });
  await bus.nats.request("terminal.some.where", "{}");
  const [sick, atGateway, metrics] = await Promise.all([
    get("services", "/healthz"),
    get("gateway", "/healthz"),
    lines("services"),
  ]);
  expect([sick.status, atGateway.status]).toEqual([503, 503]);
  expect((await sick.json()).services.filter(({ state }) => state !== "advancing")).toMatchObject([
    { name: "fold", probes: { bus: "advancing", TERMINAL_EVENTS: "stuck" } },
  ]);
  expect(metrics).toContain('bestir_healthy{service="fold"} 0');
  await consumers.delete("TERMINAL_EVENTS", name);
  await expect.poll(async () => (await get("services", "/healthz")).status).toBe(200);

  const rival = await fleet.start("bestir-fold").ended;
  expect(rival).toMatchObject({ code: 1, stderr: expect.stringContaining("BESTIR_MONITOR_PORT") });
});

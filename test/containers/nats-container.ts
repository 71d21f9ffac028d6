// Gives each test file a NATS container, and every fleet in it that container for its bus.
import * as fs from "node:fs";
import { Bus } from "@bestir/bus";
import { busAddress, Home } from "@bestir/host";
import { jetstreamManager } from "@nats-io/jetstream";
import { GenericContainer, Wait } from "testcontainers";
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, vi } from "vitest";
import { NATS_IMAGE } from "./images.mjs";

const bus = vi.hoisted(() => ({ token: crypto.randomUUID(), port: 0, url: "" }));
let container = null;

beforeAll(async () => {
  const content = `authorization { token: "${bus.token}" }\njetstream { sync_interval: always }\n`;
  container = await new GenericContainer(NATS_IMAGE)
    .withCopyContentToContainer([{ content, target: "/etc/bestir.conf" }])
    .withCommand(["--config", "/etc/bestir.conf"])
    .withExposedPorts(4222)
    .withWaitStrategy(Wait.forLogMessage("Server is ready"))
    .start();
  bus.port = container.getMappedPort(4222);
  bus.url = `nats://${bus.token}@${container.getHost()}:${bus.port}`;
});
afterAll(() => container?.stop());

beforeEach(async () => {
  const address = await busAddress(new Home("/nowhere"), { BESTIR_NATS_URL: bus.url });
  const connection = await Bus.connect(address, "test");
  const { streams } = await jetstreamManager(connection.nats);
  for await (const name of streams.names()) await streams.delete(name);
  await connection.close();
});

vi.mock("../support/fleet.ts", async (importOriginal) => {
  const original = await importOriginal();
  class Fleet extends original.Fleet {
    constructor(env = {}) {
      super({ BESTIR_NATS_URL: bus.url, ...env });
      // A tripwire looks here for the server that it is to stand in front of.
      fs.mkdirSync(this.home.root, { recursive: true });
      fs.writeFileSync(
        this.home.busAccess,
        JSON.stringify({ v: 1, port: bus.port, token: bus.token }),
      );
      onTestFinished(() =>
        expect(fs.existsSync(this.home.nats), "an embedded server ran").toBe(false),
      );
    }
  }
  return { ...original, Fleet };
});

// Gives each test file a NATS container, and every fleet in it that container for its bus.
import * as fs from "node:fs";
import { Bus, busAddress } from "@bestir/bus";
import { Home } from "@bestir/machine";
import { jetstreamManager } from "@nats-io/jetstream";
import { afterAll, beforeEach, expect, onTestFinished, vi } from "vitest";
import { AGENT_CLI, TESTS } from "./left-out.ts";
import { NatsContainer } from "./server.ts";

// Not in a hook, since a file may make its fleet as it is loaded.
const server = await NatsContainer.start();
afterAll(() => server.remove());

let skipTest = null;
let fleetIsShared = false;

beforeEach(async ({ task, skip }) => {
  skipTest = skip;
  const [, reason] = Object.entries(TESTS).find(([words]) => task.name.includes(words)) ?? [];
  if (reason !== undefined) skip(reason);
  if (fleetIsShared) return;
  await server.revive();
  const address = await busAddress(new Home("/nowhere"), { BESTIR_NATS_URL: server.url });
  const connection = await Bus.connect(address, "test");
  const { streams } = await jetstreamManager(connection.nats);
  for await (const name of streams.names()) await streams.delete(name);
  await connection.close();
});

vi.doMock("../support/claude.ts", async (importOriginal) => ({
  ...(await importOriginal()),
  claudeFleet: () => skipTest(AGENT_CLI),
}));

vi.doMock("../support/fleet.ts", async (importOriginal) => {
  const original = await importOriginal();
  class Fleet extends original.Fleet {
    constructor(env = {}, whenOver = onTestFinished) {
      super({ BESTIR_NATS_URL: server.url, ...env }, whenOver);
      fleetIsShared ||= whenOver !== onTestFinished;
      const { nats } = this.home;
      whenOver(() => expect(fs.existsSync(nats), "an embedded server ran").toBe(false));
    }

    get busAccess() {
      return server;
    }

    /** `status` gives an outside server no pid. */
    kill(pid) {
      return pid === null ? server.kill() : super.kill(pid);
    }

    async up(env) {
      await server.revive();
      return super.up(env);
    }
  }
  return { ...original, Fleet };
});

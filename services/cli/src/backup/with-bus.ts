import { Bus, busAddress } from "@bestir/bus";
import { missingServices, stopServices } from "@bestir/client";
import { type Home, withLock } from "@bestir/machine";
import { startEmbeddedServer } from "@bestir/stack";
import { tell } from "../output/print.ts";

/**
 * Runs `work` while nobody starts or stops this home's stack. An embedded server that is down runs
 * for just that long, with no service, so no agent is launched.
 */
export function withBusAlone<T>(home: Home, work: (bus: Bus) => Promise<T>): Promise<T> {
  return withLock(home, "stack", async () => {
    const isDown = (await missingServices(home, process.env)).includes("nats");
    try {
      if (isDown) await startEmbeddedServer(home, process.env, tell);
      const bus = await Bus.connect(await busAddress(home, process.env), "bestir");
      return await work(bus).finally(() => bus.close());
    } finally {
      if (isDown) await stopServices(home, ["nats"]);
    }
  });
}

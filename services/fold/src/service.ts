import { followFrames, stayConnected, TerminalStore } from "@bestir/bus";
import { terminalNameIn } from "@bestir/core";
import { bucketKey, hostSubject, ObservingNotice } from "@bestir/protocol";
import { Reconciler, SerialQueues, type Service } from "@bestir/runtime";
import { Keeper } from "./keeper.ts";

export const fold: Service = {
  name: "fold",
  description: "Folds every host's frames into the state of each terminal.",
  serve: (context) =>
    stayConnected(context, async ({ bus, defer, monitor }) => {
      const { log } = context;
      const store = await TerminalStore.open(bus);
      const queues = new SerialQueues();
      const keepers = new Map<string, Keeper>();

      const reconciler = new Reconciler(async (key) => {
        const keeper = keepers.get(key);
        const delayMs = (await keeper?.work()) ?? null;
        if (keeper?.isSpent) keepers.delete(key);
        return delayMs;
      }, log);
      defer(() => reconciler.stop());
      monitor("folding", reconciler);

      function keeperOf(key: string): Keeper {
        const keeper = keepers.get(key) ?? new Keeper(bus, store, queues, key);
        keepers.set(key, keeper);
        reconciler.touch(key);
        return keeper;
      }

      // A producer remembers nothing, so it has to be asked about terminals that it may have missed.
      bus.listen(hostSubject("*", "observing"), (value) => {
        const host = ObservingNotice.safeParse(value).data?.host;
        for (const key of keepers.keys()) {
          if (terminalNameIn(key).host === host) keeperOf(key).doubt();
        }
      });
      for (const key of await store.keys()) keeperOf(key).doubt();

      const follower = await followFrames(bus, {
        onFrame: (placed) => keeperOf(bucketKey(placed.host, placed.terminal)).take(placed),
        onUnreadable: (message) => log.warn(message, "set aside a message"),
      });
      await follower.catchUp();
    }),
};

// The fold turns the frames that hosts publish into the stored state of each terminal. This file
// wires it to the bus, and `terminal-fold.ts` does the work for one terminal.
import { followFrames, stayConnected, TerminalStore } from "@bestir/bus";
import { terminalNameIn } from "@bestir/core";
import { bucketKey, hostSubject, ObservingNotice } from "@bestir/protocol";
import { Reconciler, SerialQueues, type Service } from "@bestir/runtime";
import { TerminalFold } from "./terminal-fold.ts";

export const fold: Service = {
  name: "fold",
  description: "Folds every host's frames into the state of each terminal.",
  serve: (context) =>
    stayConnected(context, async ({ bus, defer, monitor }) => {
      const { log } = context;
      const store = await TerminalStore.open(bus);
      const queues = new SerialQueues();
      const folds = new Map<string, TerminalFold>();

      const reconciler = new Reconciler(async (key) => {
        const terminal = folds.get(key);
        const delayMs = (await terminal?.work()) ?? null;
        if (terminal?.isFinished) folds.delete(key);
        return delayMs;
      }, log);
      defer(() => reconciler.stop());
      monitor("folding", reconciler);

      function foldOf(key: string): TerminalFold {
        const terminal = folds.get(key) ?? new TerminalFold(bus, store, queues, key);
        folds.set(key, terminal);
        reconciler.touch(key);
        return terminal;
      }

      // A producer remembers nothing, so it has to be asked about terminals that it may have missed.
      bus.listen(hostSubject("*", "observing"), (value) => {
        const host = ObservingNotice.safeParse(value).data?.host;
        for (const key of folds.keys()) {
          if (terminalNameIn(key).host === host) foldOf(key).recheck();
        }
      });
      for (const key of await store.keys()) foldOf(key).recheck();

      const follower = await followFrames(bus, {
        onFrame: (placed) => foldOf(bucketKey(placed.host, placed.terminal)).take(placed),
        onUnreadable: (message) => log.warn(message, "set aside a message"),
      });
      await follower.catchUp();
    }),
};

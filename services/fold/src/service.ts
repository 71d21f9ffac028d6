// The fold turns the frames that hosts publish into the stored state of each terminal. This file
// wires it to the bus, and `terminal-fold.ts` does the work for one terminal.
//
// How the fold and the producers recover:
//
// - A frame comes twice: The fold has stored that `run` and `seq` already, so nothing changes.
// - A `seq` is missing, or a `gap` comes: The state is `unknown`. The fold asks for a snapshot on
//   `host.HOST.snapshot`, and again every 5 s.
// - A publish fails: The producer sends a snapshot.
// - A write by the fold fails: It keeps the frames and tries again. Past 256 for a terminal it
//   drops the oldest, and their `seq`s count as missing.
// - The fold starts: It replays the stream, and asks about every stored terminal.
// - A producer starts: It sends a snapshot of each terminal, and says so on `host.HOST.observing`.
//   The fold asks about that host's stored terminals, and one that the host no longer has is
//   `closed`.
// - The bus restarts: The fold seeds `terminals` from `restore`. What was active is `unknown` until
//   its snapshot.
//
// Any number of folds may run. Each writes by compare-and-set and uses the bus's timestamps, so all
// arrive at the same state. Ten seconds after a terminal is closed, or a session has finished with
// it, it is erased from all three of the terminal stores.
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
      const store = new TerminalStore(bus);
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

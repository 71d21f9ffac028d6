import { Bucket, followFrames, type PlacedFrame, stayConnected } from "@bestir/bus";
import { foldFrame } from "@bestir/core";
import { SerialQueues, type Service } from "@bestir/host";
import { bucketKey, hostSubject, messageOf, TerminalState } from "@bestir/protocol";

export const fold: Service = {
  name: "fold",
  description: "Folds every host's frames into the state of each terminal.",
  serve: (context) =>
    stayConnected(context, async ({ bus }) => {
      const terminals = await Bucket.open(bus, "terminals", TerminalState);
      const queues = new SerialQueues();

      async function take({ host, terminal, frame, ...place }: PlacedFrame): Promise<void> {
        const key = bucketKey(host, terminal);
        const { value, revision } = await terminals.get(key);
        const intake = { ...place, at: Date.now() };
        const { state, needsSnapshot } = foldFrame(value ?? undefined, frame, intake);
        // A lost race means that another fold has stored this same frame.
        if (state !== undefined && state !== value) await terminals.replace(key, state, revision);
        if (needsSnapshot) bus.notify(hostSubject(host, "snapshot"), { terminal });
      }

      await followFrames(bus, context.log, (placed) => {
        queues
          .run(bucketKey(placed.host, placed.terminal), () => take(placed))
          .catch((error: unknown) => {
            if (bus.isClosed) return;
            context.log.warn({ terminal: placed.terminal, cause: messageOf(error) }, "frame lost");
          });
      });
    }),
};

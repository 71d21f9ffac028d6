import { publishFrame, stayConnected } from "@bestir/bus";
import { type Framer, frameDelta, frameEnd, frameSnapshot, startFramer } from "@bestir/core";
import { newId, Reconciler, readSettings, type Service, watchFolder } from "@bestir/host";
import { hostSubject, producerOperations, SnapshotRequest } from "@bestir/protocol";
import { Checkouts } from "./checkouts.ts";
import { earlierPushes } from "./sensors/earlier-pushes.ts";
import { createGitSensor, createPullRequestSensor } from "./sensors/index.ts";
import { sessionAgent } from "./session-agent.ts";

/** An agent's state settles shortly after a hook, and can change with none. */
const LOOK_INTERVAL_MIN_MS = 25;
const LOOK_INTERVAL_MAX_MS = 1_000;

interface Watch {
  framer: Framer;
  snapshotDue: boolean;
  stirredAt: number;
  readonly stop: () => void;
}

export const producer: Service = {
  name: "producer",
  description: "Observes this host's terminals and publishes what it sees as frames.",
  serve: (context) =>
    stayConnected(context, async ({ bus, defer, connectToPtyHost }) => {
      const { home, host, log } = context;
      const pty = await connectToPtyHost();
      const watches = new Map<string, Watch>();

      function begin(id: string, cwd: string): Watch {
        const stop = watchFolder(home.terminal(id), () => {
          watch.stirredAt = performance.now();
          reconciler.touch(id);
        });
        const framer = startFramer(newId(), cwd);
        const watch = { framer, snapshotDue: true, stirredAt: performance.now(), stop };
        watches.set(id, watch);
        return watch;
      }

      const reconciler = new Reconciler(async (id) => {
        const terminal = pty.terminals.get(id);
        if (terminal?.exit !== null) {
          const watch = watches.get(id);
          watch?.stop();
          if (watch) await publishFrame(bus, host, id, frameEnd(watch.framer, "exited").frame);
          watches.delete(id);
          return null;
        }
        const watch = watches.get(id) ?? begin(id, terminal.cwd);
        const agent = await sessionAgent(home, terminal);
        const delta = frameDelta(watch.framer, [{ kind: "agent", agent }]);
        const { framer, frame } = watch.snapshotDue ? frameSnapshot(delta.framer) : delta;
        // If the publish fails, the next frame has to be a snapshot.
        Object.assign(watch, { framer, snapshotDue: true });
        if (frame !== null) await publishFrame(bus, host, id, frame);
        watch.snapshotDue = false;
        const quietMs = performance.now() - watch.stirredAt;
        return Math.min(Math.max(quietMs / 2, LOOK_INTERVAL_MIN_MS), LOOK_INTERVAL_MAX_MS);
      }, log);
      defer(async () => {
        await reconciler.stop();
        for (const watch of watches.values()) watch.stop();
      });

      const pollMs = readSettings(context.env).pullRequestPollMs;
      const checkouts = new Checkouts({
        git: createGitSensor(),
        pullRequest: createPullRequestSensor({ pollMs }),
      });
      defer(() => checkouts.stop());
      bus.serve(producerOperations, (operation) => hostSubject(host, operation), {
        checkout: ({ cwd }) => checkouts.read(cwd),
        "earlier-pushes": async ({ cwd, branch }) => ({
          commits: await earlierPushes(cwd, branch),
        }),
      });

      for (const id of pty.terminals.keys()) reconciler.touch(id);
      pty.listen((event) => {
        if (event.event === "changed") reconciler.touch(event.terminal.id);
      });
      bus.listen(hostSubject(host, "snapshot"), (value) => {
        const id = SnapshotRequest.safeParse(value).data?.terminal ?? "";
        const watch = watches.get(id);
        if (watch === undefined) return;
        watch.snapshotDue = true;
        reconciler.touch(id);
      });
    }),
};

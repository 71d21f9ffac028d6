// The wake-router makes every decision about the fleet. Start at `routing/router.ts`, which stores
// outcomes and mints wakes. `requests/` answers clients, `relay/` reads and writes for joined hosts,
// `schedules/` starts sessions by the clock, and `retention/` archives and prunes.
import { Control, Replica, stayConnected } from "@bestir/bus";
import { affectedBy, graceMsFor, hasBudget, lineageOf } from "@bestir/core";
import { HALT_KEY } from "@bestir/protocol";
import {
  Reconciler,
  SerialQueues,
  type Service,
  type ServiceContext,
  SleepLog,
} from "@bestir/runtime";
import { readSetting } from "@bestir/settings";
import { fleetGauges } from "./gauges.ts";
import { serveJoinedHosts } from "./relay/joined-hosts.ts";
import { serveRequests } from "./requests/serve.ts";
import { startArchiver } from "./retention/archiver.ts";
import { startProgressNotes } from "./retention/progress-notes.ts";
import { sweep } from "./retention/pruner.ts";
import { watchLimits } from "./routing/limit-watcher.ts";
import { Router } from "./routing/router.ts";
import { SpendingMeter } from "./routing/spending-meter.ts";
import { waitKeysOf, watchWait } from "./routing/wait-watcher.ts";
import { startScheduler } from "./schedules/scheduler.ts";

export const wakeRouter: Service = {
  name: "wake-router",
  description:
    "Decides each item's outcome, mints each wake once, and answers requests about the fleet.",
  serve,
};

async function serve(context: ServiceContext): Promise<void> {
  const clock = await SleepLog.start(context);
  await stayConnected(context, async ({ bus, defer, monitor }) => {
    const { log, neighbours } = context;
    const replica = await Replica.open(bus, log, { oneClock: true, neighbours });
    const control = await Control.open(bus);
    const router = new Router(bus, replica, control, log);

    const rulings = new Reconciler((id) => router.settle(id).then(() => null), log);
    const graceMs = graceMsFor(readSetting(context.env, "pullRequestPollMs"));
    // Apart from the rulings, so that a slow host holds up no wake.
    const waits = new Reconciler((key) => watchWait(bus, replica, key, graceMs), log);
    const meter = new SpendingMeter(bus, readSetting(context.env, "tokenPollMs"));
    const retention = {
      retentionMs: readSetting(context.env, "retentionMs"),
      archiveAbove: readSetting(context.env, "archiveAbove"),
      archiveAfterMs: readSetting(context.env, "archiveAfterMs"),
    };
    const markTurns = new SerialQueues();
    const parts = { ...context, bus, replica, router, meter, clock, retention, markTurns };
    const limits = new Reconciler((id) => watchLimits(parts, id), log);
    defer(() => Promise.all([rulings.stop(), waits.stop(), limits.stop()]));
    defer(clock.onWaking(() => waits.touchWaiting()));
    monitor("rulings", rulings);
    replica.watch((session) => {
      const { spec } = session;
      if (spec.supersedes !== undefined) rulings.touch(spec.supersedes);
      for (const above of lineageOf(session)) {
        if (above === session || hasBudget(above)) limits.touch(above.id);
      }
      for (const affected of affectedBy(session)) {
        rulings.touch(affected);
        for (const key of waitKeysOf(replica.ledger.sessions.get(affected))) waits.touch(key);
      }
    });
    control.onChange((key) => {
      if (key === HALT_KEY) for (const id of replica.ledger.sessions.keys()) rulings.touch(id);
    });

    const handlers = serveRequests(parts);
    serveJoinedHosts(parts);
    defer(context.meters.add(() => fleetGauges(parts)));
    defer(startScheduler(parts, handlers));

    const sweeps = new Reconciler(() => sweep(parts), log);
    defer(() => sweeps.stop());
    sweeps.touch("retention");
    defer(startArchiver(parts));
    defer(startProgressNotes(parts));
  });
}

import { Bucket, Control, Replica, stayConnected } from "@bestir/bus";
import { affectedBy, lineageOf } from "@bestir/core";
import {
  changeOperations,
  deskOperations,
  deskSubject,
  gitHubOperations,
  HALT_KEY,
  hostDeskOperations,
  pruneOperations,
  StoredSchedule,
  scheduleOperations,
  statsOperations,
  viewingOperations,
} from "@bestir/protocol";
import { Reconciler, type Service, type ServiceContext, SleepLog } from "@bestir/runtime";
import { readSetting } from "@bestir/settings";
import { fleetGauges } from "./gauges.ts";
import { serveJoinedHosts } from "./relay/joined-hosts.ts";
import { AgentStates } from "./requests/agent-states.ts";
import { awaiting } from "./requests/awaiting.ts";
import { changeRequests } from "./requests/changes.ts";
import { deliveries } from "./requests/deliveries.ts";
import { dispatching } from "./requests/dispatch.ts";
import { endings } from "./requests/endings.ts";
import { gitHubRequests } from "./requests/github.ts";
import { hostRequests } from "./requests/hosts.ts";
import { inboxRequests } from "./requests/inbox.ts";
import { placing } from "./requests/placement.ts";
import { queries } from "./requests/queries.ts";
import { statsRequests } from "./requests/stats.ts";
import { terminalRequests } from "./requests/terminals.ts";
import { viewing } from "./requests/viewing.ts";
import { startProgressNotes } from "./retention/progress-notes.ts";
import { Pruner } from "./retention/pruner.ts";
import { watchLimits } from "./routing/limit-watcher.ts";
import { Router } from "./routing/router.ts";
import { TokenMeter } from "./routing/token-meter.ts";
import { waitKeysOf, watchWait } from "./routing/wait-watcher.ts";
import { scheduleRequests } from "./schedules/requests.ts";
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
    const { log } = context;
    const replica = await Replica.open(bus, log, { oneClock: true });
    const control = await Control.open(bus);
    const router = new Router(bus, replica, control, log);

    const rulings = new Reconciler((id) => router.settle(id).then(() => null), log);
    // Apart from the rulings, so that a slow host holds up no wake.
    const waits = new Reconciler((key) => watchWait(bus, replica, key), log);
    const meter = new TokenMeter(bus, readSetting(context.env, "tokenPollMs"));
    const limits = new Reconciler((id) => watchLimits({ replica, router, meter, clock }, id), log);
    defer(() => Promise.all([rulings.stop(), waits.stop(), limits.stop()]));
    monitor("rulings", rulings);
    replica.watch((session) => {
      const { spec } = session;
      if (spec.supersedes !== undefined) rulings.touch(spec.supersedes);
      for (const above of lineageOf(session)) {
        if (above === session || above.spec.maxTokens !== undefined) limits.touch(above.id);
      }
      for (const affected of affectedBy(session)) {
        rulings.touch(affected);
        for (const key of waitKeysOf(replica.ledger.sessions.get(affected))) waits.touch(key);
      }
    });
    control.onChange((key) => {
      if (key === HALT_KEY) for (const id of replica.ledger.sessions.keys()) rulings.touch(id);
    });

    const parts = {
      bus,
      home: context.home,
      replica,
      router,
      meter,
      agentStates: await AgentStates.open(bus),
    };
    const desk = {
      ...placing(parts, dispatching(parts)),
      ...endings(parts),
      ...awaiting(parts),
      ...deliveries(parts),
      ...inboxRequests(parts),
      ...queries(parts),
      ...(await terminalRequests(parts)),
    };
    const subjectOf = (operation: string): string => deskSubject("*", operation);
    bus.serve(deskOperations, subjectOf, desk);
    bus.serve(hostDeskOperations, subjectOf, hostRequests(parts, desk));
    bus.serve(viewingOperations, subjectOf, viewing(parts));
    serveJoinedHosts(parts);
    bus.serve(statsOperations, subjectOf, statsRequests(parts));
    bus.serve(changeOperations, subjectOf, await changeRequests(parts));
    bus.serve(gitHubOperations, subjectOf, gitHubRequests(parts));
    defer(context.meters.add(() => fleetGauges(parts)));

    const bucket = await Bucket.open(bus, "control", StoredSchedule);
    bus.serve(scheduleOperations, subjectOf, scheduleRequests(parts, control, bucket));
    defer(startScheduler(control, { bucket, replica, dispatch: desk.dispatch, log }));

    const retentionMs = readSetting(context.env, "retentionMs");
    const pruner = new Pruner({ bus, replica, control, retentionMs, log });
    bus.serve(pruneOperations, subjectOf, { prune: (request) => pruner.prune(request) });
    const sweeps = new Reconciler(() => pruner.sweep(), log);
    defer(() => sweeps.stop());
    sweeps.touch("retention");
    defer(startProgressNotes(context, { bus, replica, control }));
  });
}

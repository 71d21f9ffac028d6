import { refuseCaller } from "@bestir/core";
import {
  type Handlers,
  type RouterOperations,
  requestSubject,
  routerOperation,
  routerOperations,
} from "@bestir/protocol";
import type { Context } from "../context.ts";
import { prune } from "../retention/pruner.ts";
import { awaiting } from "../routing/wait-watcher.ts";
import { scheduleRequests } from "../schedules/scheduler.ts";
import { changeRequests } from "./changes.ts";
import { deliveries } from "./deliveries.ts";
import { send } from "./dispatch.ts";
import { endings } from "./endings.ts";
import { historyRequests } from "./history.ts";
import { hostRequests } from "./hosts.ts";
import { inboxRequests } from "./inbox.ts";
import { landRequests } from "./land.ts";
import { placing } from "./placement.ts";
import { queries } from "./queries.ts";
import { terminalRequests, viewing } from "./terminals.ts";

type AllHandlers = Handlers<RouterOperations>;

/** Answers every declared operation. Returns the handlers, for the wake-router's own use. */
export function serveRequests(context: Context): AllHandlers {
  const ending = endings(context);
  const handlers: AllHandlers = {
    ...placing(context),
    send: (request) => send(context, request),
    ...landRequests(context),
    ...ending,
    ...awaiting(context),
    ...deliveries(context),
    ...inboxRequests(context),
    ...queries(context),
    ...historyRequests(context),
    ...changeRequests(context),
    ...terminalRequests(context),
    ...viewing(context),
    ...hostRequests(context, ending),
    ...scheduleRequests(context),
    prune: (request) => prune(context, request),
  };
  context.bus.serve(
    routerOperations,
    (name) => requestSubject("*", name),
    guarded(context, handlers),
  );
  return handlers;
}

/** The same handlers, each behind the check of its declared `callers`. One that needs an archived session is run again with it. */
function guarded({ replica }: Context, handlers: AllHandlers): AllHandlers {
  const entries = Object.entries(handlers).map(([name, handle]) => {
    const operation = routerOperation(name);
    const checked = async (request: never): Promise<unknown> => {
      if (operation?.callers === "supervisor") await replica.catchUp();
      if (operation !== undefined) refuseCaller(replica.ledger, name, operation, request);
      return handle(request);
    };
    return [name, (request: never) => replica.recalling(() => checked(request))];
  });
  return Object.fromEntries(entries);
}

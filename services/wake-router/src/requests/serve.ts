import { refuseCaller } from "@bestir/core";
import {
  type Handlers,
  type RouterOperations,
  requestSubject,
  routerOperation,
  routerOperations,
} from "@bestir/protocol";
import { awaiting } from "./awaiting.ts";
import { changeRequests, gitHubRequests } from "./changes.ts";
import type { HandlersOf, RequestContext } from "./context.ts";
import { deliveries } from "./deliveries.ts";
import { dispatching } from "./dispatch.ts";
import { endings } from "./endings.ts";
import { historyRequests } from "./history.ts";
import { hostRequests } from "./hosts.ts";
import { inboxRequests } from "./inbox.ts";
import { planRequests } from "./issue-plans.ts";
import { landRequests } from "./land.ts";
import { placing } from "./placement.ts";
import { queries } from "./queries.ts";
import { statsRequests } from "./stats.ts";
import { telling } from "./telling.ts";
import { terminalRequests } from "./terminals.ts";
import { viewing } from "./viewing.ts";

type AllHandlers = Handlers<RouterOperations>;

/**
 * Answers every declared operation. `others` are the handlers that belong to another job's folder.
 * Returns all handlers, for the wake-router's own use.
 */
export async function serveRequests(
  context: RequestContext,
  others: HandlersOf<"schedule-add" | "schedule-remove" | "schedule-list" | "prune">,
): Promise<AllHandlers> {
  const ending = endings(context);
  const handlers: AllHandlers = {
    ...placing(context, { ...dispatching(context), ...planRequests(context) }),
    ...landRequests(context),
    ...ending,
    ...awaiting(context),
    ...deliveries(context),
    ...inboxRequests(context),
    ...queries(context),
    ...historyRequests(context),
    ...statsRequests(context),
    ...telling(context),
    ...(await changeRequests(context)),
    ...gitHubRequests(context),
    ...(await terminalRequests(context)),
    ...viewing(context),
    ...hostRequests(context, ending),
    ...others,
  };
  context.bus.serve(
    routerOperations,
    (name) => requestSubject("*", name),
    guarded(context, handlers),
  );
  return handlers;
}

/** The same handlers, each behind the check of its declared `callers`. One that needs an archived session is run again with it. */
function guarded({ replica }: RequestContext, handlers: AllHandlers): AllHandlers {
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

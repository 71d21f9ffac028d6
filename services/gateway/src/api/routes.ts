import { fleetRoutes } from "./fleet.ts";
import { inboxRoutes } from "./inbox.ts";
import type { Route } from "./route.ts";
import { sessionRoutes } from "./sessions.ts";
import { terminalRoutes } from "./terminals.ts";

export const ROUTES: readonly Route[] = [
  ...sessionRoutes,
  ...inboxRoutes,
  ...terminalRoutes,
  ...fleetRoutes,
];

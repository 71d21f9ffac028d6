import * as z from "zod";
import { asSessionRoutes } from "./as-session.ts";
import { fleetRoutes } from "./fleet.ts";
import { hostRoutes } from "./hosts.ts";
import { inboxRoutes } from "./inbox.ts";
import { openApiOf } from "./openapi.ts";
import { type Route, route } from "./route.ts";
import { scheduleRoutes } from "./schedules.ts";
import { sessionRoutes } from "./sessions.ts";
import { terminalRoutes } from "./terminals.ts";

export const ROUTES: readonly Route[] = [
  ...sessionRoutes,
  ...asSessionRoutes,
  ...inboxRoutes,
  ...terminalRoutes,
  ...scheduleRoutes,
  ...fleetRoutes,
  ...hostRoutes,
  route({
    name: "openApi",
    method: "GET",
    path: "/api/openapi.json",
    summary: "This document",
    reply: z.looseObject({}),
    handle: async () => ({ ...openApiOf(ROUTES) }),
  }),
];

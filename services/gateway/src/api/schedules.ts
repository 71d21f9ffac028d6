import { AddedVariables, ScheduleRow, ScheduleView, scheduleOperations } from "@bestir/protocol";
import * as z from "zod";
import { Folder } from "./fields.ts";
import { type Route, route } from "./route.ts";

const { name, plan } = scheduleOperations["schedule-add"].request.shape;

export const scheduleRoutes: readonly Route[] = [
  route({
    name: "listSchedules",
    method: "GET",
    path: "/api/schedules",
    summary: "The schedules, with their next ticks and last runs",
    reply: z.array(ScheduleRow),
    handle: ({ client }) => client.schedules.list(),
  }),
  route({
    name: "addSchedule",
    method: "POST",
    path: "/api/schedules",
    summary: "Start a fresh session at every tick",
    input: plan
      .omit({ cadence: true, environment: true })
      .partial()
      .extend({
        name,
        prompt: plan.shape.prompt,
        cwd: Folder.prefault("~"),
        env: AddedVariables.optional().describe(
          "Variables to add. Only for the gateway's own host.",
        ),
        when: z.union(
          [
            z.strictObject({ everyMs: z.number() }),
            z.strictObject({ cron: z.string(), timezone: z.string().optional() }),
          ],
          'Say when it ticks, like {"everyMs": 60000} or {"cron": "0 9 * * 1-5"}.',
        ),
      }),
    reply: ScheduleView,
    handle: ({ client }, _, options) => client.schedules.add(options),
  }),
  route({
    name: "removeSchedule",
    method: "DELETE",
    path: "/api/schedules/:name",
    summary: "Remove a schedule. A run that has started goes on",
    reply: scheduleOperations["schedule-remove"].reply,
    handle: ({ client }, params) => client.schedules.remove(params.name),
  }),
];

import { HostView, hostDeskOperations } from "@bestir/protocol";
import * as z from "zod";
import { type Route, route } from "./route.ts";

/** Adding and removing a host also change the server's configuration, which only the command can. */
export const hostRoutes: readonly Route[] = [
  route({
    name: "listHosts",
    method: "GET",
    path: "/api/hosts",
    summary: "The fleet's hosts",
    reply: z.array(HostView),
    handle: ({ client }) => client.hosts.list(),
  }),
  route({
    name: "setHost",
    method: "POST",
    path: "/api/hosts/:name",
    summary: "Change a host's labels or grant, or drain it",
    input: hostDeskOperations["host-set"].request.omit({ caller: true, name: true }),
    reply: HostView,
    handle: ({ client }, { name }, terms) => client.hosts.set(name, terms),
  }),
];

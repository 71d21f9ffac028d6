import { bucketKey, HostName, RecentLists, TerminalAction, TerminalView } from "@bestir/protocol";
import * as z from "zod";
import { Failure } from "../failure.ts";
import { Folder } from "./fields.ts";
import { type Route, route } from "./route.ts";

const [Open, Type, , Wake] = TerminalAction.options;
const Named = TerminalView.pick({ host: true, id: true });

export const terminalRoutes: readonly Route[] = [
  route({
    name: "listTerminals",
    method: "GET",
    path: "/api/terminals",
    summary: "Every terminal, the one whose agent was last active first",
    reply: z.array(TerminalView),
    handle: ({ client }) => client.terminals.list(),
  }),
  route({
    name: "openTerminal",
    method: "POST",
    path: "/api/terminals",
    summary: "Open a plain terminal",
    input: z.object({ cwd: Folder, shell: Open.shape.shell.unwrap(), host: HostName }).partial(),
    reply: TerminalView,
    handle({ client, host: here }, _, { host = here, cwd, shell }) {
      const home = host === here ? Folder.parse("~") : undefined;
      return client.terminals.open({ host, shell, cwd: cwd ?? home });
    },
  }),
  route({
    name: "showTerminal",
    method: "GET",
    path: "/api/terminals/:host/:id",
    summary: "One terminal",
    reply: TerminalView,
    async handle({ client }, { host, id }) {
      const view = await client.terminals.find(bucketKey(host, id));
      if (view !== null) return view;
      throw new Failure("not-found", "There is no such terminal. /api/terminals lists them.");
    },
  }),
  route({
    name: "terminalScreen",
    method: "GET",
    path: "/api/terminals/:host/:id/screen",
    summary: "The text on its screen",
    reply: z.object({ text: z.string(), live: z.boolean() }),
    handle: ({ client }, { host, id }) => client.screen(bucketKey(host, id)),
  }),
  route({
    name: "type",
    method: "POST",
    path: "/api/terminals/:host/:id/type",
    summary: "Type a line and Enter into a plain terminal",
    input: Type.omit({ do: true }).partial({ force: true }),
    reply: Named,
    handle: ({ client }, { host, id }, { text, force }) =>
      client.terminals.type(bucketKey(host, id), text, { force }),
  }),
  route({
    name: "sleepTerminal",
    method: "POST",
    path: "/api/terminals/:host/:id/sleep",
    summary: "End its processes, and keep its folder and its agent's conversation",
    reply: TerminalView,
    handle: ({ client }, { host, id }) => client.terminals.sleep(bucketKey(host, id)),
  }),
  route({
    name: "wakeTerminal",
    method: "POST",
    path: "/api/terminals/:host/:id/wake",
    summary: "Start its shell again, and resume its agent",
    input: Wake.omit({ do: true }).partial(),
    reply: TerminalView,
    handle: ({ client }, { host, id }, options) =>
      client.terminals.wake(bucketKey(host, id), options),
  }),
  route({
    name: "closeTerminal",
    method: "DELETE",
    path: "/api/terminals/:host/:id",
    summary: "End its processes, and forget it",
    reply: Named,
    handle: ({ client }, { host, id }) => client.terminals.close(bucketKey(host, id)),
  }),
  route({
    name: "recent",
    method: "GET",
    path: "/api/recent",
    summary: "The repositories and agent commands last used",
    reply: RecentLists,
    handle: ({ client }) => client.terminals.recent(),
  }),
];

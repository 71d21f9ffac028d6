import { type RunOptions, runningServices } from "@bestir/client";
import {
  AddedVariables,
  bucketKey,
  Checkout,
  deskOperations as desk,
  Explanation,
  SessionDetail,
  SessionView,
  Terms,
  WakeView,
} from "@bestir/protocol";
import * as z from "zod";
import type { GatewayParts } from "../parts.ts";
import { Folder, WAIT_MAX_MS, WaitMs } from "./fields.ts";
import { type Route, route } from "./route.ts";

const wire = desk.dispatch.request.shape;

/** The compiler holds it to the client's options, so that a new one cannot be left out here. */
const Run = z.object({
  ...Terms.shape,
  prompt: wire.prompt,
  agent: wire.agent.optional(),
  args: wire.args.optional(),
  name: wire.name.unwrap().optional(),
  cwd: Folder.prefault("~"),
  env: AddedVariables.optional().describe("Variables to add. Only for the gateway's own host."),
  host: wire.host.optional(),
  labels: wire.labels,
  parent: wire.parent.unwrap().optional(),
  subscribe: wire.subscribe.optional(),
  key: z.string().optional().describe("Runs with one parent and key make one session."),
  grant: wire.grant,
  supersedes: wire.supersedes,
  worktree: wire.worktree,
} satisfies Record<keyof RunOptions, z.ZodType>);

/** Starting, steering and reading sessions, as a person does. */
export const sessionRoutes: readonly Route[] = [
  route({
    name: "listSessions",
    method: "GET",
    path: "/api/sessions",
    summary: "Every session, oldest first",
    input: z.object({ ids: z.string().optional().describe("Only these, with commas between.") }),
    reply: z.array(SessionView),
    handle: ({ client }, _, { ids }) => client.list({ ids: ids?.split(",").filter(Boolean) }),
  }),
  route({
    name: "run",
    method: "POST",
    path: "/api/sessions",
    summary: "Start a session",
    input: Run,
    reply: desk.dispatch.reply,
    async handle(parts, _, options) {
      const goesAnywhere = !options.host && !options.labels && !(await isOnHost(parts));
      return parts.client.run(goesAnywhere ? { ...options, labels: [] } : options);
    },
  }),
  route({
    name: "adopt",
    method: "POST",
    path: "/api/terminals/:host/:id/adopt",
    summary: "Make a session of the agent that a person started in a plain terminal",
    input: Run.pick({ prompt: true, name: true, parent: true, subscribe: true, grant: true })
      .extend(Terms.shape)
      .partial(),
    reply: desk.dispatch.reply,
    handle: ({ client }, { host, id }, options) => client.adopt(bucketKey(host, id), options),
  }),
  route({
    name: "show",
    method: "GET",
    path: "/api/sessions/:id",
    summary: "One session, with its items and waits",
    reply: SessionDetail,
    handle: ({ client }, { id }) => client.show(id),
  }),
  route({
    name: "wait",
    method: "GET",
    path: "/api/sessions/:id/wait",
    summary: "The session once its latest item has an outcome, or as it is at the timeout",
    input: z.object({ timeoutMs: WaitMs.default(WAIT_MAX_MS) }),
    reply: SessionDetail,
    handle: ({ client, left }, { id }, { timeoutMs }) =>
      client.wait(id, { timeoutMs, signal: left }),
  }),
  route({
    name: "why",
    method: "GET",
    path: "/api/sessions/:id/why",
    summary: "What happened, what holds it up, and what to do",
    reply: Explanation,
    handle: ({ client }, { id }) => client.why(id),
  }),
  route({
    name: "sessionCheckout",
    method: "GET",
    path: "/api/sessions/:id/checkout",
    summary: "The branch that its folder is on, and that branch's pull request",
    reply: Checkout,
    handle: ({ client }, { id }) => client.checkout(id),
  }),
  route({
    name: "sessionWakes",
    method: "GET",
    path: "/api/sessions/:id/wakes",
    summary: "The wakes for a session",
    reply: z.array(WakeView),
    handle: ({ client }, { id }) => client.wakes(id),
  }),
  route({
    name: "sessionScreen",
    method: "GET",
    path: "/api/sessions/:id/screen",
    summary: "The text on its screen, or its last screen",
    reply: z.object({ text: z.string(), live: z.boolean() }),
    handle: ({ client }, { id }) => client.screen(id),
  }),
  route({
    name: "send",
    method: "POST",
    path: "/api/sessions/:id/send",
    summary: "Give a session a follow-up",
    input: desk.send.request
      .omit({ caller: true, to: true, item: true })
      .partial({ ifBusy: true })
      .extend({ key: z.string().optional().describe("Sends with one id and key make one item.") }),
    reply: desk.send.reply,
    handle: ({ client }, { id }, { text, ifBusy, ...terms }) =>
      client.send(id, text, ifBusy, terms),
  }),
  route({
    name: "abort",
    method: "POST",
    path: "/api/sessions/:id/abort",
    summary: "End a session's work and its processes",
    input: desk.abort.request.pick({ cascade: true, force: true }).partial(),
    reply: z.array(SessionDetail),
    handle: ({ client }, { id }, options) => client.abort(id, options),
  }),
  route({
    name: "retrySession",
    method: "POST",
    path: "/api/sessions/:id/retry",
    summary: "Send all of a session's dead wakes again",
    reply: desk.retry.reply,
    handle: ({ client }, { id }) => client.retry(id),
  }),
];

/** A gateway in a container of its own is on no host. One whose runner is merely down still is. */
async function isOnHost({ client, home, host }: GatewayParts): Promise<boolean> {
  if ((await runningServices(home)).some(({ name }) => name === "runner")) return true;
  return (await client.hosts.list()).some(({ name }) => name === host);
}

import { resolve } from "node:path";
import { Client } from "@bestir/client";
import {
  deskOperations as desk,
  EntryId,
  Handout,
  ItemId,
  OutcomeKind,
  Question,
  QuestionView,
  ReportEntry,
  ReportKind,
  WaitView,
  withAbsolutePaths,
} from "@bestir/protocol";
import * as z from "zod";
import type { GatewayParts } from "../parts.ts";
import { WaitMs } from "./fields.ts";
import { type Route, route } from "./route.ts";

/** What a session does for itself, so that an agent that Bestir does not host needs only HTTP. */
export const asSessionRoutes: readonly Route[] = [
  route({
    name: "next",
    method: "POST",
    path: "/api/sessions/:id/next",
    summary: "A pull session's next turn. It repeats until it is acknowledged",
    input: z.object({ waitMs: WaitMs.default(0) }),
    reply: Handout,
    handle: ({ client, left }, { id }, { waitMs }) => client.next(id, waitMs, { signal: left }),
  }),
  route({
    name: "acknowledge",
    method: "POST",
    path: "/api/sessions/:id/ack",
    summary: "Say that a pull session has its turn",
    input: desk.ack.request.pick({ delivery: true }),
    reply: desk.ack.reply,
    handle: ({ client }, { id }, { delivery }) => client.acknowledge(id, delivery).then(() => ({})),
  }),
  route({
    name: "report",
    method: "POST",
    path: "/api/sessions/:id/report",
    summary: "Report, as the session, on the item that it was last given",
    input: ReportEntry.pick({ kind: true, text: true, detach: true }).partial({ text: true }),
    reply: z.object({
      id: EntryId,
      item: ItemId,
      kind: ReportKind,
      spooled: z.boolean(),
      outcome: OutcomeKind.nullable(),
    }),
    handle: (parts, { id }, { kind, text = "", detach }) =>
      asSession(parts, id, (client) => client.report(kind, text, { detach })),
  }),
  route({
    name: "await",
    method: "POST",
    path: "/api/sessions/:id/await",
    summary: "Arm a wait that will wake the session",
    input: desk.await.request.pick({ on: true, timeoutMs: true }).partial({ timeoutMs: true }),
    reply: WaitView,
    handle: (parts, { id }, { on, timeoutMs }) =>
      asSession(parts, id, (client, cwd) =>
        client.await(
          withAbsolutePaths(on, (path) => resolve(cwd, path)),
          timeoutMs,
        ),
      ),
  }),
  route({
    name: "ask",
    method: "POST",
    path: "/api/sessions/:id/ask",
    summary: "Put a question to a person, as the session. The answer will wake it",
    input: Question.extend({ timeoutMs: desk.ask.request.shape.timeoutMs.unwrap() }).partial({
      choices: true,
      timeoutMs: true,
    }),
    reply: QuestionView,
    handle: (parts, { id }, { text, ...options }) =>
      asSession(parts, id, (client) => client.ask(text, options)),
  }),
];

async function asSession<T>(
  { client, env }: GatewayParts,
  target: string,
  work: (client: Client, cwd: string) => Promise<T>,
): Promise<T> {
  const { id, cwd } = await client.show(target);
  const own = new Client({ env: { ...env, BESTIR_SESSION: id } });
  return work(own, cwd).finally(() => own.close());
}

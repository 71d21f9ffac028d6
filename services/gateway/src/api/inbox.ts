import { InboxEntry, inboxOperations, QuestionView } from "@bestir/protocol";
import * as z from "zod";
import { type Route, route } from "./route.ts";

export const inboxRoutes: readonly Route[] = [
  route({
    name: "inbox",
    method: "GET",
    path: "/api/inbox",
    summary: "All that needs a person, most urgent first",
    reply: z.array(InboxEntry),
    handle: ({ client }) => client.inbox(),
  }),
  route({
    name: "dismiss",
    method: "POST",
    path: "/api/inbox/:id/dismiss",
    summary: "Take a failure, a block or a dead wake out of the inbox",
    reply: inboxOperations.dismiss.reply,
    handle: ({ client }, { id }) => client.dismiss(id),
  }),
  route({
    name: "answer",
    method: "POST",
    path: "/api/questions/:id/answer",
    summary: "Answer a question, which wakes the session that asked",
    input: inboxOperations.answer.request.pick({ text: true }),
    reply: QuestionView,
    handle: ({ client }, { id }, { text }) => client.answer(id, text),
  }),
];

import { randomUUID } from "node:crypto";
import { expect, test } from "vitest";
import { Threads } from "./threads.ts";

function session() {
  const threads = new Threads();
  const open = (fields) => {
    const thread = { id: randomUUID(), ephemeral: false, status: { type: "idle" }, ...fields };
    threads.opened({ thread });
    return thread.id;
  };
  const set = (threadId, type, ...activeFlags) =>
    threads.told("thread/status/changed", { threadId, status: { type, activeFlags } });
  return { threads, open, set, first: open() };
}

test("a thread for a title is neither the conversation nor its work", () => {
  const { threads, open, set, first } = session();
  set(open({ ephemeral: true }), "active");
  expect(threads.status).toEqual({ conversation: first, state: "waiting" });
  const second = open();
  expect(threads.status.conversation).toBe(second);
});

test("a thread that is opened in mid-turn becomes the conversation only when a person goes there", () => {
  const { threads, open, set, first } = session();
  set(first, "active");
  const second = open();
  threads.asked("turn/start", { threadId: second, turnTrigger: null });
  expect(threads.status).toEqual({ conversation: first, state: "thinking" });
  threads.asked("thread/unsubscribe", { threadId: first });
  expect(threads.status).toEqual({ conversation: second, state: "waiting" });
});

test("a subagent's work and its dialogs are the session's", () => {
  const { threads, set, first } = session();
  const subagent = randomUUID();
  set(subagent, "active");
  expect(threads.status).toEqual({ conversation: first, state: "running_background" });
  set(subagent, "active", "waitingOnUserInput");
  expect(threads.status).toMatchObject({ state: "awaiting_user", asking: "question" });
});

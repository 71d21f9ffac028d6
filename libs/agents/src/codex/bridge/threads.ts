import * as z from "zod";
import { inKnownForm } from "../../transcript.ts";
import type { Status } from "./notes.ts";

const ThreadStatus = z.discriminatedUnion("type", [
  z.object({ type: z.enum(["idle", "systemError", "notLoaded"]) }),
  z.object({ type: z.literal("active"), activeFlags: z.array(z.string()) }),
]);
type ThreadStatus = z.infer<typeof ThreadStatus>;

const Opened = z.object({
  thread: z.object({
    id: z.uuid(),
    ephemeral: z.boolean(),
    parentThreadId: z.string().nullish(),
    status: ThreadStatus,
  }),
});
const Changed = z.object({ threadId: z.string(), status: ThreadStatus });
const About = z.object({ threadId: z.string(), turnTrigger: z.string().nullish() });

const DIALOG_OF_FLAG: ReadonlyMap<string, string> = new Map([
  ["waitingOnApproval", "permission prompt"],
  ["waitingOnUserInput", "question"],
]);

/** The requests by which the interface comes to show a thread. */
export const OPENS_THREAD = /^thread\/(start|resume|fork)$/;

/**
 * Works out, from what passes between the interface and the server, which thread is the session's
 * conversation and what it is doing. A server also runs threads for titles and for subagents.
 */
export class Threads {
  /** Of the threads that are not at rest. */
  readonly #busy = new Map<string, ThreadStatus>();
  /** Threads that the interface opened, so no subagents, and whether each could be a conversation. */
  readonly #opened = new Map<string, boolean>();
  #current: string | null = null;
  #latest: string | null = null;
  /** The interface has let go of the current thread, and the next that it opens takes over. */
  #left = false;
  /** Covers the moment between asking for a turn and hearing that it has begun. */
  starting = false;

  /** Takes the result of a request that opens a thread. */
  opened(result: unknown): void {
    const { thread } = inKnownForm("a thread", Opened, result);
    this.#note(thread.id, thread.status);
    if (thread.parentThreadId) return;
    this.#opened.set(thread.id, !thread.ephemeral);
    if (thread.ephemeral) return;
    this.#latest = thread.id;
    // The model can open threads too, but only in a turn.
    const inTurn = [...this.#busy.keys()].some(
      (id) => id !== thread.id && this.#opened.get(id) !== false,
    );
    if (!inTurn || this.#left) this.#moveTo(thread.id);
  }

  /** Leaving a thread, or speaking in one, shows where a person is even while a turn is under way. */
  asked(method: string, params: unknown): void {
    const { threadId = "", turnTrigger } = About.safeParse(params).data ?? {};
    if (method === "turn/start" && turnTrigger === "user" && this.#opened.get(threadId)) {
      this.#moveTo(threadId);
    } else if (method === "thread/unsubscribe" && threadId === this.#current) {
      if (this.#latest !== null && this.#latest !== threadId) this.#moveTo(this.#latest);
      else this.#left = true;
    }
  }

  told(method: string, params: unknown): void {
    if (method !== "thread/status/changed") return;
    const { threadId, status } = inKnownForm("a thread's status", Changed, params);
    this.#note(threadId, status);
    if (threadId === this.#current) this.starting = false;
  }

  isSubagent(params: unknown): boolean {
    const thread = About.safeParse(params).data?.threadId;
    return thread !== undefined && !this.#opened.has(thread);
  }

  get status(): Omit<Status, "since"> | null {
    const conversation = this.#current;
    if (conversation === null) return null;
    const ours = [...this.#busy].filter(([id]) => id === conversation || !this.#opened.has(id));
    const asking = ours
      .flatMap(([, status]) => (status.type === "active" ? status.activeFlags : []))
      .map((flag) => DIALOG_OF_FLAG.get(flag))
      .find((name) => name !== undefined);
    if (asking !== undefined) return { conversation, state: "awaiting_user", asking };
    if (this.starting || this.#busy.has(conversation)) return { conversation, state: "thinking" };
    return { conversation, state: ours.length > 0 ? "running_background" : "waiting" };
  }

  #note(thread: string, status: ThreadStatus): void {
    if (status.type === "active") this.#busy.set(thread, status);
    else this.#busy.delete(thread);
  }

  #moveTo(thread: string): void {
    if (thread !== this.#current) this.starting = false;
    this.#current = thread;
    this.#latest = thread;
    this.#left = false;
  }
}

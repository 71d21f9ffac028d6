import type { Api, Events } from "./api.ts";
import type { Status } from "./notes.ts";

/** Subagents may have subagents, but a damaged record must not hang the terminal. */
const NESTING_MAX = 32;

type Request = Events["permission.asked" | "question.asked"];

/**
 * Follows opencode's events and its screen, and calls `onChange` after each event. Subagents count
 * towards their root.
 */
export class Observer {
  readonly #busy = new Set<string>();
  readonly #asks = new Map<string, { request: Request; name: string }>();
  readonly #api: Api;
  readonly #onChange: () => void;
  #shown: string | null = null;

  constructor(api: Api, onChange: () => void) {
    this.#api = api;
    this.#onChange = onChange;
    this.on("session.status", ({ sessionID, status }) => {
      // A status that is new to us is never taken for rest.
      if (status.type !== "idle") return void this.#busy.add(sessionID);
      this.#busy.delete(sessionID);
      // A dialog that an interrupted turn leaves behind closes with no event of its own.
      for (const [id, ask] of this.#asks)
        if (ask.request.sessionID === sessionID) this.answered(id);
    });
    this.on("permission.asked", (request) => this.asked(request, "permission prompt"));
    this.on("question.asked", (request) => this.asked(request, "question"));
    for (const type of ["permission.replied", "question.replied", "question.rejected"] as const) {
      this.on(type, ({ requestID }) => this.answered(requestID));
    }
  }

  /** `onChange` comes once every listener has heard the event. */
  on<Type extends keyof Events>(type: Type, listener: (event: Events[Type]) => void): void {
    this.#api.event.on(type, ({ properties }) => {
      listener(properties);
      queueMicrotask(this.#onChange);
    });
  }

  /** The conversation on the screen, or behind a view such as the diff. Null on the home screen. */
  get shown(): string | null {
    const { name, params } = this.#api.route.current;
    const id = params?.sessionID;
    if (name === "home") this.#shown = null;
    else if (id !== undefined && this.#api.state.session.get(id)) this.#shown = this.rootOf(id);
    return this.#shown;
  }

  rootOf(conversation: string): string {
    let root = conversation;
    for (let depth = 0; depth < NESTING_MAX; depth++) {
      const parent = this.#api.state.session.get(root)?.parentID;
      if (parent === undefined) break;
      root = parent;
    }
    return root;
  }

  asked(request: Request, name: string): void {
    this.#asks.set(request.id, { request, name });
  }

  /** What a conversation and its subagents wait for a person to answer. */
  requestsOf(root: string): Request[] {
    const requests = [...this.#asks.values()].map(({ request }) => request);
    return requests.filter(({ sessionID }) => this.rootOf(sessionID) === root);
  }

  answered(request: string): void {
    this.#asks.delete(request);
  }

  activityOf(root: string | null): Pick<Status, "state" | "asking"> {
    const belongs = (conversation: string): boolean => this.rootOf(conversation) === root;
    const ask = [...this.#asks.values()].find(({ request }) => belongs(request.sessionID));
    if (ask !== undefined) return { state: "awaiting_user", asking: ask.name };
    if (root !== null && this.#busy.has(root)) return { state: "thinking" };
    return { state: [...this.#busy].some(belongs) ? "running_background" : "waiting" };
  }
}

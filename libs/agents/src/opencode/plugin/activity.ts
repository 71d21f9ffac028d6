import type { Status } from "./notes.ts";

/** What is going on in one opencode process, by its events. Subagents count towards their root. */
export class Activity {
  readonly #busy = new Set<string>();
  readonly #asks = new Map<string, { conversation: string; name: string }>();
  readonly #rootOf: (conversation: string) => string;

  constructor(rootOf: (conversation: string) => string) {
    this.#rootOf = rootOf;
  }

  began(conversation: string): void {
    this.#busy.add(conversation);
  }

  /** A dialog that an interrupted turn leaves behind closes with no event of its own. */
  ended(conversation: string): void {
    this.#busy.delete(conversation);
    for (const [id, ask] of this.#asks) if (ask.conversation === conversation) this.answered(id);
  }

  asked(request: string, conversation: string, name: string): void {
    this.#asks.set(request, { conversation, name });
  }

  answered(request: string): void {
    this.#asks.delete(request);
  }

  of(root: string | null): Pick<Status, "state" | "asking"> {
    const belongs = (conversation: string): boolean => this.#rootOf(conversation) === root;
    const ask = [...this.#asks.values()].find(({ conversation }) => belongs(conversation));
    if (ask !== undefined) return { state: "awaiting_user", asking: ask.name };
    if (root !== null && this.#busy.has(root)) return { state: "thinking" };
    return { state: [...this.#busy].some(belongs) ? "running_background" : "waiting" };
  }
}

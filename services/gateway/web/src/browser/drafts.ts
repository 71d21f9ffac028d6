import type { StartForm } from "@bestir/core";
import { signal } from "@preact/signals";

/** `randomUUID` is missing where the page comes by plain HTTP from another machine. */
function newKey(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

const EMPTY_FORM: StartForm = {
  prompt: "",
  name: "",
  agent: "",
  cwd: "",
  host: "",
  checks: "",
  worktree: false,
};

/** Texts that have been typed and not sent, by what they are for. */
export class Drafts {
  readonly #texts = signal<ReadonlyMap<string, string>>(new Map());
  readonly #tries = new Map<string, { text: string; key: string }>();

  of(name: string): string {
    return this.#texts.value.get(name) ?? "";
  }

  write(name: string, text: string): void {
    const texts = new Map(this.#texts.peek());
    if (text === "") texts.delete(name);
    else texts.set(name, text);
    this.#texts.value = texts;
  }

  /** Sends a draft, and clears it. Each try of the same text has the same key, so it arrives once. */
  async send(name: string, send: (text: string, key: string) => Promise<unknown>): Promise<void> {
    const [text, last] = [this.of(name), this.#tries.get(name)];
    const key = last?.text === text ? last.key : newKey();
    this.#tries.set(name, { text, key });
    await send(text, key);
    this.#tries.delete(name);
    // It may have been added to meanwhile, from another field or by a click on a line of a diff.
    if (this.of(name) === text) this.write(name, "");
  }
}

/** The form for a new session, which outlasts its dialog until the session has started. */
export class StartDraft {
  readonly form = signal(EMPTY_FORM);
  /** Makes a repeat of the request start no second session. */
  key = newKey();
  /** The forms, as JSON, that were sent with this key and got no reply. */
  readonly unanswered = new Set<string>();

  renewKey(): void {
    this.key = newKey();
    this.unanswered.clear();
  }

  clear(): void {
    this.form.value = EMPTY_FORM;
    this.renewKey();
  }
}

import { takeLetter } from "../../mailbox.ts";
import { type Api, OR_THROW, type PermissionRequest } from "./api.ts";
import type { Orders, Status } from "./notes.ts";
import type { Observer } from "./observer.ts";
import { isAskedFor, isOwnCommand } from "./own-commands.ts";
import { checkChoices, startTurn, yieldToLimit } from "./turns.ts";

/** opencode's own back-off stays under this. A longer wait is one that the provider asked for. */
const RETRY_WAIT_MAX_MS = 60_000;

interface Parts {
  readonly api: Api;
  readonly observer: Observer;
  readonly mailbox: string;
  readonly orders: Orders;
  /** Tells the status afresh. */
  changed(): void;
  complain(error: unknown): void;
}

/** The plugin's part in an opencode that a runner launched: it has a conversation, and gets turns. */
export class Hosted {
  readonly #parts: Parts;
  #conversation: string;
  /** A turn has been handed over, and opencode has yet to start on it or turn it down. */
  #sending = false;
  #ownTurn = false;
  /** Conversations in which a turn has run in this process. */
  readonly #spokenIn = new Set<string>();

  static async start(parts: Parts): Promise<Hosted> {
    const { api, orders } = parts;
    if (orders.text !== null) await checkChoices(api.client, orders);
    const id = orders.conversation ?? (await api.client.session.create({}, OR_THROW)).data.id;
    api.route.navigate("session", { sessionID: id });
    return new Hosted(parts, id);
  }

  private constructor(parts: Parts, conversation: string) {
    const { observer, orders, api, complain } = parts;
    this.#parts = parts;
    this.#conversation = conversation;
    observer.on("session.status", ({ sessionID, status }) => {
      if (status.type !== "idle") this.#spokenIn.add(sessionID);
      if (sessionID !== this.#conversation) return;
      if (status.type !== "idle") this.#sending = false;
      else if (!this.#sending) this.#ownTurn = false;
      if (
        status.type === "retry" &&
        this.#ownTurn &&
        status.next > Date.now() + RETRY_WAIT_MAX_MS
      ) {
        yieldToLimit(api.client, sessionID, status).catch(complain);
      }
    });
    observer.on("session.error", ({ sessionID }) => {
      if (sessionID === this.#conversation) this.#sending = false;
    });
    observer.on("permission.asked", (request) => {
      if (isOwnCommand(request)) void this.#permit(request);
    });
    if (orders.text !== null) this.#deliver(orders.text);
  }

  /** Starts on the next letter if the agent is free, and says how things then stand. */
  advance(): Omit<Status, "since" | "cwd"> {
    const { observer, mailbox } = this.#parts;
    // A person who only looks at another conversation, which may be another session's, moves nothing.
    const { shown } = observer;
    if (shown !== null && this.#spokenIn.has(shown) && this.#isFree()) this.#conversation = shown;

    const letter = this.#isFree() ? takeLetter(mailbox) : null;
    if (letter !== null) this.#deliver(letter);
    const conversation = this.#conversation;
    if (this.#sending) return { conversation, state: "thinking" };
    return { conversation, ...observer.activity.of(conversation) };
  }

  #isFree(): boolean {
    const { state } = this.#parts.observer.activity.of(this.#conversation);
    return !this.#sending && (state === "waiting" || state === "running_background");
  }

  #deliver(text: string): void {
    const { api, orders, changed, complain } = this.#parts;
    this.#sending = true;
    this.#ownTurn = true;
    startTurn(api.client, this.#conversation, text, orders).catch((error: unknown) => {
      // The runner sees an agent that went idle without its turn, and sends that again.
      this.#sending = false;
      this.#ownTurn = false;
      complain(error);
      changed();
    });
  }

  /**
   * Stands in for a rule that allows `bestir *`. opencode takes the last rule that matches, so a
   * real one would also overrule the user's own `deny`. What is denied is never asked about.
   */
  async #permit(request: PermissionRequest): Promise<void> {
    const { api, observer, changed } = this.#parts;
    const { id, sessionID } = request;
    observer.activity.answered(id);
    try {
      const { data: agents } = await api.client.app.agents({}, OR_THROW);
      if (!agents.some(({ permission }) => isAskedFor(request, permission))) {
        await api.client.permission.reply({ requestID: id, reply: "once" }, OR_THROW);
        return;
      }
    } catch {
      // Either it has been answered already, as under `--auto`, or the dialog stays for a person.
    }
    if (api.state.session.permission(sessionID).some((open) => open.id === id)) {
      observer.activity.asked(id, sessionID, "permission prompt");
      changed();
    }
  }
}

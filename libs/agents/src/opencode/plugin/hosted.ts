import { PostedApprovals } from "../../approvals/files.ts";
import { UNASKED_COMMANDS } from "../../briefing.ts";
import { takeLetter } from "../../mailbox.ts";
import { type Api, OR_THROW, type PermissionRequest, type Rule } from "./api.ts";
import type { ApprovalReply, Orders, Status } from "./notes.ts";
import type { Observer } from "./observer.ts";
import { checkChoices, isLongWait, runTurn, yieldToLimit } from "./turns.ts";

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
  readonly #approvals: PostedApprovals<string, ApprovalReply>;
  /** The letters that have been handed over, and whose turn opencode has yet to finish. */
  #lettersInTurn = 0;
  /** Other conversations in which a turn has run since this one was taken up. */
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
    this.#approvals = new PostedApprovals(parts.mailbox, async (requestID, reply) => {
      await ("answers" in reply
        ? api.client.question.reply({ requestID, ...reply }, OR_THROW)
        : api.client.permission.reply({ requestID, ...reply }, OR_THROW));
    });
    observer.on("session.status", ({ sessionID, status }) => {
      if (status.type === "idle") return;
      if (sessionID !== this.#conversation) this.#spokenIn.add(sessionID);
      else if (this.#lettersInTurn > 0 && isLongWait(status)) {
        yieldToLimit(api.client, sessionID, status).catch(complain);
      }
    });
    observer.on("permission.asked", (request) => {
      if (isOwnCommand(request)) void this.#permit(request);
    });
    if (orders.text !== null) void this.#deliver(orders.text);
  }

  /** Hands on what is in the mailbox, and says how things then stand. */
  advance(): Omit<Status, "since" | "cwd"> {
    const { observer, mailbox } = this.#parts;
    // A person who only looks at another conversation, which may be another session's, moves nothing.
    const { shown } = observer;
    if (shown !== null && this.#spokenIn.has(shown) && this.#isFree()) {
      this.#conversation = shown;
      this.#spokenIn.clear();
    }
    const requests = observer.activity.requestsOf(this.#conversation).map((request) => {
      const isSubagent = request.sessionID !== this.#conversation;
      return [request.id, { ...request, isSubagent, cwd: process.cwd() }] as const;
    });
    this.#approvals.update(new Map(requests));
    // In mid-turn, opencode stores a letter at once and shows it to the model at its next step.
    const letter = this.#activity().state === "awaiting_user" ? null : takeLetter(mailbox);
    if (letter !== null) void this.#deliver(letter);
    return { conversation: this.#conversation, ...this.#activity() };
  }

  #activity(): Pick<Status, "state" | "asking"> {
    const activity = this.#parts.observer.activity.of(this.#conversation);
    return this.#lettersInTurn > 0 && activity.state !== "awaiting_user"
      ? { state: "thinking" }
      : activity;
  }

  #isFree(): boolean {
    const { state } = this.#activity();
    return state === "waiting" || state === "running_background";
  }

  /** If opencode turns it down, the runner sees an agent that went idle without it, and tries again. */
  async #deliver(text: string): Promise<void> {
    const { api, orders, changed, complain } = this.#parts;
    this.#lettersInTurn++;
    await runTurn(api.client, this.#conversation, text, orders).catch(complain);
    this.#lettersInTurn--;
    changed();
  }

  /**
   * Stands in for a rule that allows those commands. opencode takes the last rule that matches, so a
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
      observer.activity.asked(request, "permission prompt");
      changed();
    }
  }
}

/** Whether opencode is asking about nothing but the `bestir` commands that need no asking. */
export function isOwnCommand({ permission, patterns }: PermissionRequest): boolean {
  const isListed = (command: string): boolean =>
    UNASKED_COMMANDS.some((pattern) => wildcard(pattern).test(command));
  return permission === "bash" && patterns.length > 0 && patterns.every(isListed);
}

/** Whether the user has a rule that names such a command, and so wants to be asked about it. */
export function isAskedFor({ patterns }: PermissionRequest, rules: readonly Rule[]): boolean {
  return rules.some(
    ({ action, pattern }) =>
      action === "ask" &&
      pattern.includes("bestir") &&
      patterns.some((command) => wildcard(pattern).test(command)),
  );
}

/** As opencode reads it: `a *` also matches a bare `a`. */
function wildcard(pattern: string): RegExp {
  const escaped = pattern.replace(/[.+^${}()|[\]\\]/g, "\\$&").replaceAll("?", ".");
  return new RegExp(`^${escaped.replaceAll("*", ".*").replace(/ \.\*$/, "( .*)?")}$`, "s");
}

// The requests for permission that are open. The inbox or a typed line may answer each, whichever is first.

import { denialMessage } from "@bestir/core";
import { PostedApprovals } from "../../approvals/files.ts";
import { approvalOf, needsNoAsking, type PermissionReply, type Posted } from "../approvals.ts";
import type { Screen } from "./screen.ts";

const HOW_TO_ANSWER = "Type allow, allow-session, or deny and any reason.";
const TYPED_ANSWER = /^\s*(?:(allow|allow-session)|deny(?:\s+(.*))?)\s*$/i;

interface Open {
  readonly request: Posted;
  settle(reply: PermissionReply): void;
}

export class Permissions {
  readonly #open = new Set<Open>();
  readonly #posted: PostedApprovals<Open, PermissionReply>;
  readonly #screen: Screen;
  readonly #changed: () => void;
  /** Whether the line that is being typed was begun before the request on the screen came. */
  #isLineOlder = false;

  constructor(mailbox: string, screen: Screen, changed: () => void) {
    this.#screen = screen;
    this.#changed = changed;
    this.#posted = new PostedApprovals(mailbox, async (open, reply) => {
      if (!this.#open.has(open)) throw new Error("It has been answered.");
      open.settle(reply);
    });
  }

  get areOpen(): boolean {
    return this.#open.size > 0;
  }

  ask(request: Posted, signal: AbortSignal): Promise<PermissionReply> | PermissionReply {
    if (needsNoAsking(request)) return approvalOf(request).replyTo({ choice: "allow" }, []);
    return new Promise((resolve) => {
      const settle = (reply: PermissionReply): void => {
        const wasShown = this.#first === open;
        this.#open.delete(open);
        resolve(reply);
        if (wasShown) this.#showFirst();
        // Not at once, since the mailbox may be in the middle of applying this.
        setImmediate(this.#changed);
      };
      const open: Open = { request, settle };
      signal.addEventListener("abort", () => settle({ optionId: null }));
      this.#open.add(open);
      if (this.#first === open) this.#showFirst();
      this.#changed();
    });
  }

  /** Answers the one on the screen if the line is an answer, and gives what is left of it to say to the agent. */
  takeTyped(line: string): string {
    const [words, allowance, reason] = TYPED_ANSWER.exec(line) ?? [];
    const [open, isOlder] = [this.#first, this.#isLineOlder];
    this.#isLineOlder = false;
    if (open === undefined || words === undefined) return line;
    if (isOlder) {
      this.#screen.show(
        "note",
        "The request changed while you were typing. Answer this one afresh.",
      );
      return "";
    }
    const wide = allowance?.toLowerCase() === "allow-session";
    const choice = allowance === undefined ? "deny" : wide ? "allow-session" : "allow";
    open.settle(approvalOf(open.request).replyTo({ choice }, []));
    return reason ? denialMessage(reason) : "";
  }

  cancel(): void {
    for (const open of [...this.#open].reverse()) open.settle({ optionId: null });
  }

  post(): void {
    this.#posted.update(new Map([...this.#open].map((open) => [open, open.request])));
  }

  get #first(): Open | undefined {
    return [...this.#open][0];
  }

  #showFirst(): void {
    this.#isLineOlder = this.#screen.hasDraft;
    const [part] = this.#first ? approvalOf(this.#first.request).parts : [];
    if (part !== undefined) this.#screen.show("asks", `${part.text}\n${HOW_TO_ANSWER}`);
  }
}

import * as z from "zod";
import { PostedApprovals } from "../../approvals/files.ts";
import type { Message, Requests } from "../rpc.ts";
import type { ApprovalReply } from "./notes.ts";

const ASKS_A_PERSON = /\/(requestApproval|requestUserInput|elicitation\/request)$/;

const Id = z.union([z.string(), z.number()]);
type Id = z.infer<typeof Id>;
const About = z.object({
  threadId: z.string().optional(),
  turnId: z.string().nullish(),
  itemId: z.string().optional(),
  requestId: Id.optional(),
  item: z.object({ id: z.string(), changes: z.unknown().optional() }).optional(),
});

interface Asked extends Message {
  readonly isSubagent: boolean;
  /** A request to edit files names only its item, which came before it. */
  readonly changes: unknown;
}

/** The server's requests that wait for a person. The interface shows each too, and the first reply wins. */
export class Approvals {
  readonly #open = new Map<Id, Asked>();
  readonly #changes = new Map<string, unknown>();
  readonly #posted: PostedApprovals<Id, ApprovalReply>;
  readonly #requests: Requests;
  readonly #toServer: (text: string) => void;

  constructor(folder: string, requests: Requests, toServer: (text: string) => void) {
    this.#posted = new PostedApprovals(folder, (id, reply) => this.#reply(id, reply));
    this.#requests = requests;
    this.#toServer = toServer;
  }

  fromServer(message: Message, isSubagent: boolean): void {
    const { id, method = "" } = message;
    const { itemId = "", requestId, item } = About.safeParse(message.params).data ?? {};
    if (method === "item/started" && item?.changes) this.#changes.set(item.id, item.changes);
    else if (method === "item/completed" && item) this.#changes.delete(item.id);
    else if (method === "serverRequest/resolved") this.answered(requestId);
    else if (id !== undefined && ASKS_A_PERSON.test(method)) {
      this.#open.set(id, { ...message, isSubagent, changes: this.#changes.get(itemId) });
      this.look();
    }
  }

  answered(id: Id | undefined): void {
    if (id !== undefined && this.#open.delete(id)) this.look();
  }

  look(): void {
    this.#posted.update(this.#open);
  }

  async #reply(id: Id, { result, words }: ApprovalReply): Promise<void> {
    const { threadId, turnId } = About.parse(this.#open.get(id)?.params);
    if (words !== undefined) {
      const input = [{ type: "text", text: words, text_elements: [] }];
      // It is sent first, so that the model reads it with the refusal. That stands without it.
      this.#requests
        .call("turn/steer", { threadId, expectedTurnId: turnId, input })
        .catch(() => {});
    }
    this.#toServer(JSON.stringify({ id, result }));
    this.#open.delete(id);
  }
}

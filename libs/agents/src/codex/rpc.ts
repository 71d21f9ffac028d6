import * as z from "zod";
import { jsonAs } from "../transcript.ts";

/** A request, a reply or a notification of the app-server's JSON-RPC. Unknown fields are kept. */
export const Message = z.looseObject({
  id: z.union([z.string(), z.number()]).optional(),
  method: z.string().optional(),
  params: z.unknown().optional(),
  result: z.unknown().optional(),
  error: z.looseObject({ message: z.string() }).optional(),
});
export type Message = z.infer<typeof Message>;

export function messageIn(text: string): Message | null {
  return jsonAs(Message, text) ?? null;
}

/** Numbers the requests to one app-server, whoever makes them, and hands each its reply. */
export class Requests {
  readonly #waiting = new Map<unknown, (reply: Message) => void>();
  readonly #send: (text: string) => void;
  #count = 0;

  constructor(send: (text: string) => void) {
    this.#send = send;
  }

  /** `onReply` runs before the server's next message is read, which a promise would not. */
  pass(request: Message, onReply: (reply: Message) => void): void {
    const id = ++this.#count;
    this.#waiting.set(id, onReply);
    this.#send(JSON.stringify({ ...request, id }));
  }

  call(method: string, params: object): Promise<unknown> {
    return new Promise((resolve, reject) => {
      this.pass({ method, params }, ({ result, error }) =>
        error ? reject(new Error(`${method}: ${error.message}`)) : resolve(result),
      );
    });
  }

  /** False for a message that is no reply. */
  settle(message: Message): boolean {
    const onReply = message.method === undefined ? this.#waiting.get(message.id) : undefined;
    if (onReply === undefined) return false;
    this.#waiting.delete(message.id);
    onReply(message);
    return true;
  }
}

import type { Handler } from "hono";
import { streamSSE } from "hono/streaming";
import { Failure } from "../failure.ts";
import type { GatewayParts } from "../parts.ts";

export const EVENT_STREAMS_MAX = 64;

/**
 * `Client.changes()` as server-sent events. The next change is asked for only once the last has been
 * written, so a slow reader gets fewer, larger ones and nothing piles up here.
 */
export function eventStream({ client, log }: GatewayParts): Handler {
  let open = 0;
  return (c) => {
    // Nobody would read the body, and so nobody would ever cancel it.
    if (c.req.method === "HEAD") return c.body(null);
    if (open >= EVENT_STREAMS_MAX) {
      throw new Failure("too-many", `${EVENT_STREAMS_MAX} event streams are open. Close one.`);
    }
    open++;
    return streamSSE(c, async (stream) => {
      const left = new AbortController();
      stream.onAbort(() => left.abort());
      try {
        for await (const change of client.changes({ signal: left.signal })) {
          await stream.writeSSE({ event: change.type, data: JSON.stringify(change) });
        }
      } catch (error) {
        log.warn({ cause: Failure.of(error).message }, "ended an event stream");
      } finally {
        open--;
      }
    });
  };
}

import type { HttpBindings } from "@hono/node-server";
import type { Handler } from "hono";
import { streamSSE } from "hono/streaming";
import { Failure } from "../failure.ts";
import type { GatewayParts } from "../parts.ts";

const EVENT_STREAMS_MAX = 64;
/** How long a reader may take nothing before it is dropped. */
const STALL_MAX_MS = 30_000;

/**
 * Server-sent events. The next is asked for only once the last has been written.
 */
export function eventStream<Event extends object>(
  { log }: GatewayParts,
  follow: (signal: AbortSignal) => AsyncIterable<Event>,
  nameOf: (event: Event) => string,
): Handler<{ Bindings: HttpBindings }> {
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
        for await (const event of follow(left.signal)) {
          const stall = setTimeout(() => c.env.outgoing.destroy(), STALL_MAX_MS).unref();
          await stream.writeSSE({ event: nameOf(event), data: JSON.stringify(event) });
          clearTimeout(stall);
        }
      } catch (error) {
        if (!left.signal.aborted) log.warn({ cause: Failure.of(error).message }, "ended a stream");
      } finally {
        open--;
      }
    });
  };
}

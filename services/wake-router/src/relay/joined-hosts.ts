import { Feeds, relayHandlers } from "@bestir/bus";
import { confine, requireValidKey } from "@bestir/core";
import { derivedId } from "@bestir/machine";
import {
  answer,
  type Operation,
  relayOperations,
  replyIn,
  requestSubject,
  routerOperation,
} from "@bestir/protocol";
import * as z from "zod";
import type { Context } from "../context.ts";
import { recordOf } from "../hosts.ts";

/** The handler parses the request, and the caller the reply. */
const PASSED_ON: Operation = { request: z.unknown(), reply: z.unknown() };
const NoNews = z.object({ messages: z.tuple([]) });
/** Longer than its caller waits, so that a slow answer is not turned into a failure here. */
const PASS_ON_TIMEOUT_MS = 30_000;

/** All that a joined host asks comes in here, and goes on to the stores or a handler if it may. */
export function serveJoinedHosts({ bus, replica, router: { control } }: Context): void {
  const feeds = new Feeds(bus, replica, control);

  bus.serveJoined(async ({ host, key, operation, request }) => {
    // So a removal, or a grant that was taken back, holds from the moment it was acknowledged.
    // Most reads find nothing, so for them that is made sure of only before anything is sent.
    const isRead = operation === "relay-read" && recordOf(control, host)?.key === key;
    if (!isRead) await control.catchUp();
    const record = recordOf(control, host);
    requireValidKey(host, record, key);
    const allow = record?.allow ?? [];

    if (Object.hasOwn(relayOperations, operation)) {
      const handlers = relayHandlers(bus, feeds, host, key);
      const reply = replyIn(PASSED_ON, await answer(relayOperations, handlers, operation, request));
      if (isRead && !NoNews.safeParse(reply).success) await control.catchUp();
      // A read waits for news, and the host may have been removed meanwhile.
      requireValidKey(host, recordOf(control, host), key);
      return reply;
    }
    await replica.catchUp();
    const ownId = (id: string): string => derivedId("joined", host, id);
    const confined = await replica.recalling(() =>
      confine(replica.ledger, { host, allow, ownId }, operation, request),
    );
    const timeoutMs = routerOperation(operation)?.timeoutMs ?? PASS_ON_TIMEOUT_MS;
    const reply = await bus.request(
      requestSubject(host, operation),
      PASSED_ON,
      confined.request,
      timeoutMs,
    );
    // Another wake-router may have answered, and from further along the log.
    await replica.catchUp();
    return confined.filter(reply);
  });
}

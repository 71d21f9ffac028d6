import type { Client } from "@bestir/client";
import type { Handout } from "@bestir/protocol";
import { hasNothingComing, isFormality } from "./speaker.ts";

/** Below the 60 seconds after which the official client gives a call up. */
export const NEXT_WAIT_DEFAULT_MS = 50_000;

export interface Turn extends Pick<Handout, "session" | "delivery" | "text"> {
  readonly note: string;
}

/**
 * A pull session's next turn. Nothing here acknowledges it: only the model knows whether an answer
 * reached it, so a call that was cancelled, timed out or cut off has taken nothing.
 */
export async function nextTurn(client: Client, waitMs: number, signal: AbortSignal): Promise<Turn> {
  const opening = await client.next(null, 0, { signal });
  if (isFormality(opening)) await client.acknowledge(null, opening.delivery);

  const isIdle = hasNothingComing(await client.show(opening.session));
  const { session, delivery, text, ended } = await client.next(null, isIdle ? 0 : waitMs, {
    signal,
  });
  const turn = (note: string): Turn => ({ session, delivery, text, note });
  if (delivery !== null) {
    return turn(
      `Act on this once. It comes again until you pass ack: ${delivery} to next or report, so do that even if it is the last.`,
    );
  }
  if (ended) return turn("Your session has ended, and nothing is owed to it.");
  return turn(isIdle ? "You have heard everything." : "Nothing yet. Call next again to wait on.");
}

import { setTimeout as sleep } from "node:timers/promises";
import {
  type RelayedMessage,
  type RelayOperations,
  type ReplyOf,
  type RequestOf,
  relayOperations,
  requestSubject,
  Unavailable,
} from "@bestir/protocol";
import type { Bus } from "./connection.ts";

const RETRY_DELAY_MS = 250;

/** A joined host's side of the relay. */
export function askRelay<Name extends keyof RelayOperations>(
  bus: Bus,
  name: Name,
  request: RequestOf<RelayOperations[Name]>,
): Promise<ReplyOf<RelayOperations[Name]>> {
  const subject = requestSubject(bus.address.joined?.host ?? "", name);
  return bus.request(subject, relayOperations[name], request);
}

/** Reads this host's share of a stream for as long as the connection lasts, from any wake-router. */
export async function readRelayed(
  bus: Bus,
  stream: string,
  afterSeq: number,
  onPage: (messages: readonly RelayedMessage[], through: number) => void,
): Promise<void> {
  for (let after = afterSeq; !bus.isClosed; ) {
    try {
      const { messages, through } = await askRelay(bus, "relay-read", { stream, after });
      onPage(messages, through);
      after = through;
    } catch (error) {
      // Starting over on a new connection meets the same refusal, where it can be told.
      if (!(error instanceof Unavailable)) return bus.close();
      if (!bus.isClosed) await sleep(RETRY_DELAY_MS);
    }
  }
}

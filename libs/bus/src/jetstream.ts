import { Refusal } from "@bestir/protocol";
import {
  JetStreamApiCodes,
  JetStreamApiError,
  type JetStreamClient,
  type JetStreamManager,
  jetstream,
} from "@nats-io/jetstream";
import { type Bus, REQUEST_TIMEOUT_MS } from "./connection.ts";

const clients = new WeakMap<Bus, JetStreamClient>();
const managers = new WeakMap<Bus, Promise<JetStreamManager>>();

export function clientOf(bus: Bus): JetStreamClient {
  const client = clients.get(bus) ?? jetstream(bus.nats, { timeout: REQUEST_TIMEOUT_MS });
  clients.set(bus, client);
  return client;
}

export function managerOf(bus: Bus): Promise<JetStreamManager> {
  if (bus.address.joined) {
    return Promise.reject(new Refusal("A joined host has no stores. Run this at the centre."));
  }
  const manager = managers.get(bus) ?? clientOf(bus).jetstreamManager(false);
  managers.set(bus, manager);
  return manager;
}

/** The write did not happen, because the subject or key was not as the writer last saw it. */
export function isLostRace(error: unknown): boolean {
  return (
    error instanceof JetStreamApiError &&
    (error.code === JetStreamApiCodes.StreamWrongLastSequence ||
      error.code === JetStreamApiCodes.StreamWrongLastSequenceUnknown)
  );
}

export function isMissingStream(error: unknown): boolean {
  return error instanceof JetStreamApiError && error.code === JetStreamApiCodes.StreamNotFound;
}

/** The stream is at its own limit. A full disk has the same code, with other words. */
export function isFull(error: unknown): boolean {
  return error instanceof JetStreamApiError && /^maximum (messages|bytes) exc/.test(error.message);
}

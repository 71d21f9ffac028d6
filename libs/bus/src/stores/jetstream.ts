import { Unavailable } from "@bestir/protocol";
import { JetStreamApiCodes, JetStreamApiError } from "@nats-io/jetstream";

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

/** Undefined for what is not JSON, which no schema accepts. */
export function jsonIn(message: { json<T>(): T }): unknown {
  try {
    return message.json();
  } catch {
    return undefined;
  }
}

/** It is no refusal, since a report that waits in the spool is to be tried again. */
export class LogFull extends Error {
  constructor() {
    super("The bus's log is full. `bestir prune` makes room.");
  }
}

/** A write at the end of a log lost to another at every try, and so was not made. */
export class NeverStill extends Unavailable {}

import { Refusal } from "@bestir/protocol";
import ms from "ms";

/** Reads `90s`, `20m` or `2h` as milliseconds. Null for anything else, a bare number included. */
export function parseDuration(text: string): number | null {
  const value: number | undefined = /^[\d.]+ ?[a-z]+$/i.test(text)
    ? ms(text as ms.StringValue)
    : undefined;
  return value === undefined || !Number.isFinite(value) ? null : value;
}

/** What the host's environment can change. */
export interface Settings {
  /** How long a claim keeps other runners off. It must outlast a cluster's leader election. */
  readonly leaseMs: number;
  /** How long a finished session keeps its idle process, so that a follow-up goes in warm. */
  readonly lingerMs: number;
  /** How long an idle agent may leave a warm delivery unrecorded before it is resumed cold. */
  readonly patienceMs: number;
}

export function readSettings(env: NodeJS.ProcessEnv): Settings {
  const duration = (name: string, fallback: string): number => {
    const value = parseDuration(env[name] || fallback);
    if (value !== null) return value;
    throw new Refusal(
      `${name} is "${env[name]}", which is no duration. Write it like ${fallback}.`,
    );
  };
  return {
    leaseMs: duration("BESTIR_LEASE", "30s"),
    lingerMs: duration("BESTIR_LINGER", "10m"),
    patienceMs: duration("BESTIR_PATIENCE", "15s"),
  };
}

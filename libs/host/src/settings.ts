import type { Timing } from "@bestir/core";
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
export interface Settings extends Timing {
  /** How long a claim keeps other runners off. It must outlast a cluster's leader election. */
  readonly leaseMs: number;
  /** How often `gh` is asked about one branch. */
  readonly pullRequestPollMs: number;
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
    patienceMs: duration("BESTIR_PATIENCE", "15s"),
    parkAfterMs: duration("BESTIR_PARK_AFTER", "15m"),
    gateDelayMs: duration("BESTIR_GATE_DELAY", "2s"),
    stallAfterMs: duration("BESTIR_STALL_AFTER", "1h"),
    waitGraceMs: duration("BESTIR_WAIT_GRACE", "3m"),
    backgroundLimitMs: duration("BESTIR_BACKGROUND_LIMIT", "1h"),
    dialogLimitMs: duration("BESTIR_DIALOG_LIMIT", "1h"),
    pullRequestPollMs: duration("BESTIR_PR_POLL", "30s"),
  };
}

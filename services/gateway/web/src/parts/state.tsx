import type { CheckOutcome, SessionStatus, WakeKind, WakeState } from "@bestir/protocol";
import type { VNode } from "preact";
import { Icon, type IconName } from "./icon.tsx";

export type Tone = "busy" | "calm" | "warn" | "good" | "bad" | "faint";
export type StateName = SessionStatus | WakeState | WakeKind | CheckOutcome;

const LOOKS: Record<StateName, readonly [Tone, IconName]> = {
  queued: ["faint", "dashes"],
  starting: ["busy", "dashes"],
  working: ["busy", "half"],
  waiting: ["calm", "clock"],
  idle: ["calm", "ring"],
  blocked: ["warn", "alert"],
  unknown: ["warn", "question"],
  done: ["good", "tick"],
  failed: ["bad", "cross"],
  aborted: ["faint", "slash"],
  skipped: ["faint", "slash"],
  superseded: ["faint", "slash"],
  recorded: ["busy", "half"],
  answered: ["good", "tick"],
  suppressed: ["faint", "slash"],
  dead: ["bad", "cross"],
  pending: ["calm", "clock"],
  refused: ["bad", "cross"],
  wait: ["calm", "clock"],
  notice: ["warn", "alert"],
  message: ["calm", "wake"],
  pass: ["good", "tick"],
  fail: ["bad", "cross"],
};

export function toneOf(state: StateName): Tone {
  return LOOKS[state][0];
}

export function StateIcon({ state }: { state: StateName }): VNode {
  return (
    <span class={`state ${toneOf(state)}`}>
      <Icon name={LOOKS[state][1]} />
    </span>
  );
}

/** A status, an outcome or the state of a wake, in the same word that the command line uses. */
export function State({ state }: { state: StateName }): VNode {
  return (
    <span class={`state ${toneOf(state)}`}>
      <Icon name={LOOKS[state][1]} />
      {state}
    </span>
  );
}

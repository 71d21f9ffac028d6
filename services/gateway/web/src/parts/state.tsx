import { describePr, type Member, oneLine } from "@bestir/core";
import {
  type CheckOutcome,
  LABEL_LENGTH_MAX,
  NAME_LENGTH_MAX,
  type PrResult,
  type SessionStatus,
  type WakeKind,
  type WakeState,
} from "@bestir/protocol";
import type { VNode } from "preact";
import { linkTo } from "../browser/address.ts";
import { Icon, type IconName } from "./icon.tsx";

export type Tone = "busy" | "calm" | "warn" | "good" | "bad" | "faint";
type StateName = SessionStatus | WakeState | WakeKind | CheckOutcome;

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

/** A status, an outcome or the state of a wake, in the same word that the command line uses. */
export function State({ state, iconOnly }: { state: StateName; iconOnly?: boolean }): VNode {
  return (
    <span class={`state ${toneOf(state)}`}>
      <Icon name={LOOKS[state][1]} />
      {!iconOnly && state}
    </span>
  );
}

/** A plain terminal goes by its folder. */
export function nameOf({ session, terminal }: Member): string {
  const name = session === null ? terminal.snapshot.cwd.split("/").at(-1) || "/" : session.name;
  return oneLine(name, NAME_LENGTH_MAX);
}

export function MemberState({ member: { session, terminal, urgency } }: { member: Member }): VNode {
  if (session !== null) return <State state={session.status} />;
  if (terminal.state === "unknown") return <State state="unknown" />;
  if (urgency === "attention") return <State state="blocked" />;
  if (urgency === "working") return <State state="working" />;
  return (
    <span class="state faint">
      <Icon name={terminal.state === "active" ? "ring" : "dashes"} />
      {terminal.state}
    </span>
  );
}

export function SessionLink({ id, name }: { id: string; name: string }): VNode {
  return (
    <a class="session-link" href={linkTo({ open: id })}>
      {oneLine(name, NAME_LENGTH_MAX)}
    </a>
  );
}

/** A pull request with the verdict of its checks. Its address came from outside, so only HTTPS links. */
export function PullRequest({ pr, tabIndex }: { pr: PrResult; tabIndex?: number }): VNode | null {
  if (pr.kind === "unavailable") {
    return (
      <span class="faint" title={`The pull request could not be read: ${pr.detail ?? pr.code}`}>
        unknown
      </span>
    );
  }
  if (pr.kind !== "ok") return null;
  const { url, title, state, checks } = pr.value;
  const tone = { open: checks && toneOf(checks), merged: "calm", closed: "faint" }[state];
  return (
    <a
      class={`pull-request ${tone ?? "faint"}`}
      href={url.startsWith("https://") ? url : undefined}
      target="_blank"
      rel="noreferrer"
      title={oneLine(title, LABEL_LENGTH_MAX)}
      tabIndex={tabIndex}
      onClick={(event) => event.stopPropagation()}
    >
      {describePr(pr)}
    </a>
  );
}

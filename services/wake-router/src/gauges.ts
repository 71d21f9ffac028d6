import { groupsOutOfMemory, inboxOf, outOfMemory, statusOf, wakeView } from "@bestir/core";
import { InboxKind, SessionStatus, WakeState } from "@bestir/protocol";
import type { Sample } from "@bestir/runtime";
import type { Context } from "./context.ts";
import { agentStatesOf } from "./hosts.ts";

/** The fleet in numbers. A state that nothing is in is given too, as zero. */
export async function fleetGauges({ bus, replica }: Context): Promise<Sample[]> {
  const sessions = [...replica.ledger.sessions.values()];
  const agentOf = await agentStatesOf(bus, sessions);
  const statuses = [
    ...sessions.map((session) => statusOf(session, agentOf(session))),
    ...outOfMemory(replica.ledger).map(({ row }) => row.status),
  ];
  const groups = groupsOutOfMemory(replica.ledger);
  const archived = (state: string): number =>
    groups.reduce((sum, group) => sum + (group.wakes?.states[state] ?? 0), 0);
  const wakes = sessions.flatMap((session) =>
    [...session.wakes.values()].map((wake) => wakeView(session, wake)),
  );
  const states = wakes.map(({ state }) => state);
  const needs = sessions.flatMap(inboxOf).map(({ kind }) => kind);
  const now = Date.now();
  const oldest = wakes.reduce((min, w) => (w.state === "queued" ? Math.min(min, w.at) : min), now);
  const tally = (all: readonly string[], one: string): number =>
    all.filter((each) => each === one).length;
  return [
    ...SessionStatus.options.map(
      (status): Sample => ["sessions", { status }, tally(statuses, status)],
    ),
    ...WakeState.options.map(
      (state): Sample => ["wakes", { state }, tally(states, state) + archived(state)],
    ),
    ...InboxKind.options.map((kind): Sample => ["inbox_entries", { kind }, tally(needs, kind)]),
    ["oldest_queued_wake_seconds", {}, (now - oldest) / 1_000],
    ["messages_set_aside", {}, replica.setAside.length],
  ];
}

// What pruning and archiving both have to know, besides the ledger.
import type { Control, Replica } from "@bestir/bus";
import { HOST_KEY_PREFIX, HostRecord, SCHEDULE_KEY_PREFIX, Schedule } from "@bestir/protocol";

/** The sessions that must stay in the logs, closed or not. */
export function neededSessions(replica: Replica, control: Control): Set<string | undefined> {
  const runs = [...control.values].flatMap(([key, value]) => {
    const schedule = key.startsWith(SCHEDULE_KEY_PREFIX) ? Schedule.safeParse(value).data : null;
    return schedule?.plan ? [schedule.starting?.session, schedule.lastRun?.session] : [];
  });
  // A message that cannot be read here may be live work to a newer Bestir.
  const unread = replica.setAside.map(({ subject }) => subject.split(".")[2]);
  return new Set([...runs, ...unread]);
}

export function removedHosts(control: Control): Set<string> {
  const removed = [...control.values].filter(
    ([key, value]) => key.startsWith(HOST_KEY_PREFIX) && HostRecord.safeParse(value).data?.removed,
  );
  return new Set(removed.map(([key]) => key.slice(HOST_KEY_PREFIX.length)));
}

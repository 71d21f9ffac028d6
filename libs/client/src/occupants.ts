import { labelOf } from "@bestir/core";
import type { Occupant } from "@bestir/git";
import { membershipOf } from "@bestir/machine";
import { OutcomeKind } from "@bestir/protocol";
import type { Connection } from "./connection.ts";

/** All that the fleet has in this host's folders, with a process or without. */
export async function occupantsOf(connection: Connection): Promise<Occupant[]> {
  const [here, sessions, terminals, schedules] = await Promise.all([
    connection.home.hostName(),
    connection.call("list", {}),
    connection.call("terminals", {}),
    // Only the centre may list them.
    membershipOf(connection.home).then((joined) =>
      joined ? [] : connection.call("schedule-list", {}),
    ),
  ]);
  return [
    ...sessions
      .filter(({ status, terminal }) => terminal !== null || !OutcomeKind.safeParse(status).success)
      .map(({ host, id, name, status, cwd }) => ({
        host,
        who: `session ${labelOf(name, id)}, which is ${OutcomeKind.safeParse(status).success ? "finished but still running" : status}`,
        folder: cwd,
      })),
    ...terminals
      .filter(({ session, state }) => session === null && state !== "closed")
      .map(({ host, id, snapshot }) => ({ host, who: `terminal ${id}`, folder: snapshot.cwd })),
    ...schedules.flatMap((row) =>
      "cwd" in row ? { host: row.host, who: `schedule ${row.name}`, folder: row.cwd } : [],
    ),
  ].filter(({ host }) => host === here);
}

// Moves closed trees to the archive once the logs hold more of them than the settings allow.
import { archiveGroups, purgeMarked, serverTime } from "@bestir/bus";
import { closedGroups, type Linked, messagesIn, nextToArchive, type Session } from "@bestir/core";
import { ifUnavailable } from "@bestir/protocol";
import { pause, Reconciler } from "@bestir/runtime";
import type { Context } from "../context.ts";
import { askHost } from "../hosts.ts";
import { neededSessions, removedHosts } from "./pruner.ts";

/** A look goes through every session in memory, so a busy fleet has one only this often. */
const LOOK_INTERVAL_MIN_MS = 500;
const LOOK_INTERVAL_MAX_MS = 10_000;
/** With the longest ids, they fit a bus message. */
const SESSIONS_ASKED_MAX = 10_000;

/** Looks soon after each write, and for as long as anything is left over. Gives the way to stop. */
export function startArchiver(context: Context): () => Promise<void> {
  const { replica, markTurns, log } = context;
  const afterMs = context.retention.archiveAfterMs;
  const intervalMs = Math.min(Math.max(afterMs, LOOK_INTERVAL_MIN_MS), LOOK_INTERVAL_MAX_MS);
  const stopping = new AbortController();
  const looks = new Reconciler(async () => {
    await pause(intervalMs, stopping.signal);
    while (!stopping.signal.aborted) {
      const result = await markTurns.run("", () => archiveSome(context));
      if (result !== "archived") return result === "later" ? afterMs : null;
    }
    return null;
  }, log);
  const touch = (): void => looks.touch("closed trees");
  replica.watchLogs(touch);
  touch();
  return () => {
    stopping.abort();
    return looks.stop();
  };
}

async function archiveSome(context: Context): Promise<"archived" | "later" | "none due"> {
  const { bus, replica, log } = context;
  const { control } = context.router;
  const { archiveAbove, archiveAfterMs } = context.retention;
  const closed = (): Linked[] => closedGroups(replica.ledger, removedHosts(control));
  const sessions = closed().flat();
  if (messagesIn(sessions) <= archiveAbove) return "none due";

  const cutoff = (await serverTime(bus)) - archiveAfterMs;
  const tidy = await tidyAmong(
    context,
    sessions.filter(({ storedAt }) => storedAt <= cutoff),
  );
  await control.catchUp();
  const needed = neededSessions(replica, control);
  const isSpare = (one: Session): boolean => tidy.get(one) === one.seq && !needed.has(one.id);
  const chosen = nextToArchive(replica.ledger, closed(), archiveAbove, isSpare);
  const groups = chosen.length === 0 ? [] : await archiveGroups(bus, replica, chosen);
  if (groups.length === 0) return "later";
  log.info({ sessions: groups.flatMap((group) => group.sessions).length }, "archived");
  await purgeMarked(bus, replica);
  return "archived";
}

/**
 * Those that their hosts have nothing left to do for, each with its place at the time. A runner that
 * is silent may have something, and one from before the archive would not find them there.
 */
async function tidyAmong(
  { bus, router: { control } }: Context,
  sessions: readonly Session[],
): Promise<Map<Session, number>> {
  const tidy = new Map(sessions.map((session) => [session, session.seq]));
  const removed = removedHosts(control);
  const hosts = [...new Set(sessions.map(({ host }) => host))].filter((host) => !removed.has(host));
  const ask = async (host: string): Promise<void> => {
    const own = sessions.filter((session) => session.host === host);
    const asked = own.slice(0, SESSIONS_ASKED_MAX).map(({ id }) => id);
    const reply = await askHost(bus, host, "tidying", { sessions: asked }).catch(
      ifUnavailable({ sessions: asked }),
    );
    const busy = new Set(reply.sessions);
    for (const [index, session] of own.entries()) {
      if (index >= asked.length || busy.has(session.id)) tidy.delete(session);
    }
  };
  await Promise.all(hosts.map(ask));
  return tidy;
}

// The wake-router's side of each kind of wait: what it stores when one is armed, and what it asks a
// host while one lasts. When a wait is over is for `settlementOf` to say.

import { isDeepStrictEqual } from "node:util";
import type { Bus, Replica } from "@bestir/bus";
import {
  armedWaits,
  holdUpEntry,
  type Ledger,
  liveChildren,
  nameOf,
  type Observation,
  refuseIfUnwakeable,
  resolveSession,
  type Session,
  settlementOf,
  waitEntry,
  waitView,
} from "@bestir/core";
import { derivedId } from "@bestir/machine";
import {
  type Checkout,
  HOLD_MAX_MS,
  ifUnavailable,
  Refusal,
  Unavailable,
  WAIT_TIMEOUT_DEFAULT_MS,
  WAIT_TIMEOUT_MAX_MS,
  type WaitEntry,
  type WaitRequest,
} from "@bestir/protocol";
import type { Context, HandlersOf } from "../context.ts";
import { askHost } from "../hosts.ts";

/** A host that is silent, or too old to hold an answer back, is asked no more often than this. */
const HOST_POLL_MS = 500;
/** For a clock that is set forward by less than passes for a sleep, after which all waits are looked at. */
const CLOCK_POLL_MS = 60 * 60_000;

/** What to store for a request. One that could never be met is refused now, not at its deadline. */
async function conditionFor(
  bus: Bus,
  ledger: Ledger,
  session: Session,
  asked: WaitRequest,
): Promise<Pick<WaitEntry, "on" | "staleCommits">> {
  switch (asked.kind) {
    case "time":
    case "delay": {
      const now = Date.now();
      const at = asked.kind === "time" ? asked.at : now + asked.ms;
      if (at < now)
        throw new Refusal("That time has passed. Give a later one, or a duration like 20m.");
      if (at > now + WAIT_TIMEOUT_MAX_MS)
        throw new Refusal("A wait lasts a year at most. Give an earlier time.");
      return { on: { kind: "time", at } };
    }
    case "file":
      return { on: asked };
    case "children":
      if (liveChildren(session).length > 0) return { on: asked };
      throw new Refusal("No child's result is still to come. Start the children first.");
    case "session": {
      const target = resolveSession(ledger, asked.target, session.id);
      if (target === session) throw new Refusal("A session cannot wait for itself.");
      if (target.parent !== session) return { on: { kind: "session", id: target.id } };
      throw new Refusal(`${nameOf(target)} is your child, and will wake you. Just end your turn.`);
    }
    case "ci":
    case "pr": {
      const checkout = await askHost(bus, session.host, "checkout", { ...asked, isAwaited: true });
      const on = { ...asked, branch: branchOf(checkout) };
      if (on.kind === "pr") return { on };
      return { on, staleCommits: (await askHost(bus, session.host, "earlier-pushes", on)).commits };
    }
  }
}

function branchOf({ branch, pr }: Checkout): string {
  if (pr.kind === "unsupported") {
    throw new Refusal(
      "This repository has no GitHub remote, so it has no pull request to wait for.",
    );
  }
  if (
    pr.kind === "unavailable" &&
    (pr.code === "not-installed" || pr.code === "not-authenticated")
  ) {
    throw new Refusal(
      "`gh` is missing or not logged in on this host. Install it, and run `gh auth login`.",
    );
  }
  if (branch !== null) return branch;
  if (pr.kind === "pending") throw new Unavailable("git has not been read yet");
  throw new Refusal(
    "This folder is on no git branch. Run it where the pull request's branch is checked out.",
  );
}

/** By wait, a digest of what its host last said. */
const lastSeen = new WeakMap<WaitEntry, string>();

/**
 * Asks the session's host about the wait, which answers once it has news, or else after `holdMs`.
 * Null for a kind that the log or the clock settles.
 */
function observe(
  bus: Bus,
  { host }: Session,
  entry: WaitEntry,
  holdMs: number,
): Promise<Observation> | null {
  const { on } = entry;
  switch (on.kind) {
    case "file":
      return askHost(bus, host, "exists", { path: on.path, holdMs });
    case "ci":
    case "pr": {
      const asked = { cwd: on.cwd, isAwaited: true, known: lastSeen.get(entry), holdMs };
      return askHost(bus, host, "checkout", asked).then((checkout) => {
        lastSeen.set(entry, derivedId(JSON.stringify(checkout)));
        return checkout;
      });
    }
    case "time":
    case "session":
    case "children":
    case "answer":
      return null;
  }
}

/** Each armed wait is watched under a key of its own, so that a slow host holds up no other. */
export function waitKeysOf(session: Session | undefined): string[] {
  return session ? armedWaits(session).map(({ entry }) => `${session.id}.${entry.id}`) : [];
}

/** Settles the wait if it is over, or notes what holds it up. Returns how soon to look again. */
export async function watchWait(
  bus: Bus,
  replica: Replica,
  key: string,
  graceMs: number,
): Promise<number | null> {
  const [sessionId = "", id] = key.split(".");
  const session = replica.ledger.sessions.get(sessionId);
  const wait = session && armedWaits(session).find(({ entry }) => entry.id === id);
  if (!session || !wait) return null;
  const { on, deadline } = wait.entry;
  const askedAt = Date.now();
  const holdMs = Math.max(Math.min(HOLD_MAX_MS, deadline - askedAt, graceMs / 2), 0);
  const asking = observe(bus, session, wait.entry, holdMs);
  const seen = await asking?.catch(ifUnavailable(null));
  if (!armedWaits(session).includes(wait)) return null;
  const now = Date.now();
  // What would have met the wait in time may be in the log, and not yet read here.
  if (now >= deadline) await replica.catchUp();
  const settlement = settlementOf(session, wait, seen ?? null, now, graceMs);
  if (settlement !== null) return replica.append(settlement).then(() => null);
  const holdUp = seen && "pr" in seen && holdUpEntry(session, wait, seen, { now, graceMs });
  if (holdUp) await replica.append(holdUp);
  const dueAt = "at" in on ? Math.min(on.at, deadline) : deadline;
  const pauseMs = Math.min(Math.max(askedAt + HOST_POLL_MS - now, 0), HOST_POLL_MS);
  return Math.min(dueAt - now, asking === null ? CLOCK_POLL_MS : pauseMs);
}

export function awaiting({ bus, replica, router }: Context): HandlersOf<"await"> {
  const { ledger } = replica;

  return {
    async await({ session: caller, id, on: asked, timeoutMs }) {
      const session = await replica.resolve(caller, null);
      refuseIfUnwakeable(session);
      const { on, staleCommits } = await conditionFor(bus, ledger, session, asked);
      const defaultDeadline = "at" in on ? on.at : Date.now() + WAIT_TIMEOUT_DEFAULT_MS;
      const deadline = timeoutMs === null ? defaultDeadline : Date.now() + timeoutMs;

      // Waiting twice for one thing would be two wakes for one event.
      const standing = () =>
        session.waits.find(({ entry }) => entry.id === id) ??
        armedWaits(session).find(({ entry }) => isDeepStrictEqual(entry.on, on));
      let wait = standing();
      await router.settle(session.id, async () => {
        wait = standing();
        if (wait !== undefined) return;
        await replica.append(waitEntry(session, Date.now(), { id, on, deadline, staleCommits }));
        wait = standing();
      });
      if (wait === undefined) throw new Unavailable("the wait was not stored");
      return waitView(wait);
    },
  };
}

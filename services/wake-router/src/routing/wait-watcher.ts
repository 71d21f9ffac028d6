import type { Bus, Replica } from "@bestir/bus";
import { armedWaits, type Observation, type Session, settlementOf, type Wait } from "@bestir/core";
import { Unavailable } from "@bestir/protocol";
import { askHost } from "../hosts.ts";

/** How often a host is asked. It answers from what it has, so this is not how often `gh` is run. */
const HOST_POLL_MS = 500;
/** A timer does not run while a laptop sleeps, so a long one is checked against the clock. */
const CLOCK_POLL_MS = 30_000;

/** Settles the session's waits that are over. Returns how soon to look again. */
export async function watchWaits(bus: Bus, replica: Replica, id: string): Promise<number | null> {
  const session = replica.ledger.sessions.get(id);
  if (session === undefined) return null;
  let soonestMs = Infinity;
  for (const wait of armedWaits(session)) {
    const seen = await observe(bus, session, wait);
    const settlement = settlementOf(session, wait, seen, Date.now());
    if (settlement === null) soonestMs = Math.min(soonestMs, nextLookMs(wait));
    else await replica.append(settlement);
  }
  return Number.isFinite(soonestMs) ? soonestMs : null;
}

async function observe(bus: Bus, { host }: Session, { entry: { on } }: Wait): Promise<Observation> {
  try {
    if (on.kind === "file") return await askHost(bus, host, "exists", { path: on.path });
    return "cwd" in on ? await askHost(bus, host, "checkout", { cwd: on.cwd }) : null;
  } catch (error) {
    if (error instanceof Unavailable) return null;
    throw error;
  }
}

function nextLookMs({ entry: { on, deadline } }: Wait): number {
  const dueAt = on.kind === "time" ? Math.min(on.at, deadline) : deadline;
  const pollMs = on.kind === "file" || "cwd" in on ? HOST_POLL_MS : CLOCK_POLL_MS;
  return Math.max(Math.min(dueAt - Date.now(), pollMs), 0);
}

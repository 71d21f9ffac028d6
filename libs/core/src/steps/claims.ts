import { type Claim, FORMAT_VERSION } from "@bestir/protocol";

const BACKOFF_MAX_MS = 5 * 60_000;

/** A revival is a launch that the claim's budget pays for. */
export type ClaimPurpose = "act" | "launch" | Revival;

export interface Revival {
  /** The budget is for one piece of work. A session that is reopened has a fresh one. */
  readonly work: string;
  /** The exit that calls for it. One exit costs one revival, however many runners react to it. */
  readonly death: string;
  readonly revivalsMax: number;
  /** The least time between the first two revivals. It doubles with each one after. */
  readonly backoffMs: number;
}

interface Bid {
  readonly owner: string;
  readonly purpose: ClaimPurpose;
  readonly now: number;
  readonly leaseMs: number;
  /** Whether the standing claim's owner can still reach pty-host. */
  readonly rivalConnected: boolean;
}

type ClaimDecision =
  | { is: "mine"; claim: Claim }
  | { is: "theirs" }
  /** The last revival was too recent for another. */
  | { is: "early"; byMs: number }
  /** The claim is won all the same, so that its holder can fail the item. */
  | { is: "spent"; claim: Claim };

/**
 * The value to write over `standing` by compare-and-set. The lease only keeps runners from
 * taking turns for nothing. Safety comes from the epoch, which pty-host checks before it acts.
 */
export function bidFor(standing: Claim | null, bid: Bid): ClaimDecision {
  const { owner, purpose, now } = bid;
  const renewal = standing?.owner === owner;
  if (standing !== null && !renewal && bid.rivalConnected && standing.expiresAt > now) {
    return { is: "theirs" };
  }
  const claim: Claim = {
    revivals: 0,
    ...standing,
    v: FORMAT_VERSION,
    owner,
    epoch: (standing?.epoch ?? 0) + (renewal && purpose === "act" ? 0 : 1),
    expiresAt: now + bid.leaseMs,
  };
  return typeof purpose === "string" ? { is: "mine", claim } : payFor(purpose, claim, now);
}

function payFor(revival: Revival, claim: Claim, now: number): ClaimDecision {
  const last = claim.revived;
  if (last?.death === revival.death) return { is: "mine", claim };
  const used = last !== undefined && last.work !== revival.work ? 0 : claim.revivals;
  if (used >= revival.revivalsMax) return { is: "spent", claim };

  const delayMs = used === 0 ? 0 : Math.min(revival.backoffMs * 2 ** (used - 1), BACKOFF_MAX_MS);
  const sinceMs = now - (last?.at ?? 0);
  // A negative time is a clock that was set back, which must not hold the session for that long.
  if (sinceMs >= 0 && sinceMs < delayMs) return { is: "early", byMs: delayMs - sinceMs };
  const revived = { ...last, work: revival.work, death: revival.death, at: now };
  return { is: "mine", claim: { ...claim, revivals: used + 1, revived } };
}

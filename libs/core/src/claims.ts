import { type Claim, FORMAT_VERSION } from "@bestir/protocol";

/** How often a session that dies mid-turn is resumed before its item fails. */
export const REVIVALS_MAX = 5;

export type ClaimPurpose = "act" | "launch" | "revive";

export interface Bid {
  readonly owner: string;
  readonly purpose: ClaimPurpose;
  readonly now: number;
  readonly leaseMs: number;
  /** Whether the standing claim's owner can still reach pty-host. */
  readonly rivalConnected: boolean;
}

export type ClaimDecision =
  | { is: "mine"; claim: Claim }
  | { is: "theirs" }
  /** The claim is won all the same, so that its holder can fail the item. */
  | { is: "spent"; claim: Claim };

/**
 * The value to write over `standing` by compare-and-set. The lease only keeps runners from
 * taking turns for nothing. Safety comes from the epoch, which pty-host checks at the effect.
 */
export function bidFor(standing: Claim | null, bid: Bid): ClaimDecision {
  const renewal = standing?.owner === bid.owner;
  if (standing !== null && !renewal && bid.rivalConnected && standing.expiresAt > bid.now) {
    return { is: "theirs" };
  }
  const revivals = standing?.revivals ?? 0;
  const spent = bid.purpose === "revive" && revivals >= REVIVALS_MAX;
  const claim: Claim = {
    ...standing,
    v: FORMAT_VERSION,
    owner: bid.owner,
    epoch: (standing?.epoch ?? 0) + (renewal && bid.purpose === "act" ? 0 : 1),
    expiresAt: bid.now + bid.leaseMs,
    revivals: revivals + (bid.purpose === "revive" && !spent ? 1 : 0),
  };
  return { is: spent ? "spent" : "mine", claim };
}

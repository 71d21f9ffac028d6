import { isDeepStrictEqual } from "node:util";
import { Bucket, type Bus, leaseOn } from "@bestir/bus";
import { bidFor, type ClaimPurpose, type Session } from "@bestir/core";
import type { PtyClient } from "@bestir/machine";
import { bucketKey, Claim, type Fence, Refusal } from "@bestir/protocol";

/** More epochs than any session goes through between a backup and its restore. */
const RESTORED_EPOCH_LEAP = 1_000_000;

/** What a claim is for: a session, or a plain terminal. */
type Claimed = Pick<Session, "host" | "id">;

/**
 * `spent` says that a revival was asked for, and the budget had none left. `earlyByMs` says that one
 * was asked for too soon after the last, and nothing was written.
 */
type BidResult = { fence: Fence; spent: boolean } | { earlyByMs: number } | null;

/** The claims of one runner. One is taken when there is work, and simply lapses afterwards. */
export class Claims {
  readonly #held = new Map<string, Claim>();
  readonly #bucket: Bucket<Claim>;
  readonly #pty: PtyClient;
  readonly #leaseMs: number;

  constructor(bus: Bus, pty: PtyClient, leaseMs: number) {
    this.#bucket = new Bucket(bus, "claims", Claim);
    this.#pty = pty;
    this.#leaseMs = leaseOn(bus, leaseMs);
  }

  /** The fence of a claim that this runner won and whose lease still runs. */
  held({ id }: Claimed): Fence | null {
    const claim = this.#held.get(id);
    return claim !== undefined && claim.expiresAt > Date.now() ? { id, epoch: claim.epoch } : null;
  }

  forget({ id }: Claimed): void {
    this.#held.delete(id);
  }

  /** Wins or renews the claim by compare-and-set, and fences pty-host with it. Null if a rival has it. */
  async win(target: Claimed, purpose: "act" | "launch"): Promise<Fence | null> {
    const result = await this.bid(target, purpose);
    return result !== null && "fence" in result ? result.fence : null;
  }

  /** The same for any purpose, including a launch that counts against the session's limit of revivals. */
  async bid(target: Claimed, purpose: ClaimPurpose): Promise<BidResult> {
    this.forget(target);
    // They are in the order of winning, and so of lapsing.
    for (const [id, { expiresAt }] of this.#held) {
      if (expiresAt > Date.now()) break;
      this.#held.delete(id);
    }
    const key = bucketKey(target.host, target.id);
    const owner = this.#pty.id;
    const { value: standing, revision } = await this.#bucket.get(key);
    const rival = standing === null || standing.owner === owner ? null : standing.owner;
    const rivalConnected =
      rival !== null && (await this.#pty.call("connected", { client: rival })).connected;

    const bid = {
      owner,
      purpose,
      rivalConnected,
      now: Date.now(),
      leaseMs: this.#leaseMs,
    };
    const decision = bidFor(standing, bid);
    if (decision.is === "theirs") return null;
    if (decision.is === "early") return { earlyByMs: decision.byMs };
    const written = await this.#write(key, decision.claim, revision);
    if (written === null) return null;

    const fence = { id: target.id, epoch: decision.claim.epoch };
    await this.#pty.call("fence", { fence }).catch(async (error: unknown) => {
      // A rival would have changed the claim. If none has, the bus was restored to an earlier time.
      const ahead = { ...decision.claim, epoch: fence.epoch + RESTORED_EPOCH_LEAP };
      if (error instanceof Refusal) await this.#bucket.replace(key, ahead, written);
      throw error;
    });
    this.#held.set(target.id, decision.claim);
    return { fence, spent: decision.is === "spent" };
  }

  /** A write that got no answer may have happened, so it is read back before it counts as lost. */
  async #write(key: string, claim: Claim, revision: number): Promise<number | null> {
    try {
      return await this.#bucket.replace(key, claim, revision);
    } catch (error) {
      const stored = await this.#bucket.get(key);
      if (isDeepStrictEqual(stored.value, claim)) return stored.revision;
      throw error;
    }
  }
}

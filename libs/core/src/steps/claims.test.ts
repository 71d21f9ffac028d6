import { describe, expect, test } from "vitest";
import { bidFor } from "./claims.ts";

const standing = { v: 1, owner: "old", epoch: 4, expiresAt: 100, revivals: 1, later: { field: 1 } };
const revival = { work: "w", death: "d3", revivalsMax: 3, backoffMs: 1_000 };
const bid = { owner: "new", purpose: "act", now: 50, leaseMs: 30, rivalConnected: true };

test("a claim stands while its lease runs and its owner can reach pty-host", () => {
  expect(bidFor(standing, bid)).toEqual({ is: "theirs" });
});

test.each([{ now: 100 }, { rivalConnected: false }])(
  "with %o it passes on, with a new epoch, its budget and its unknown fields",
  (change) => {
    const { claim } = bidFor(standing, { ...bid, ...change });
    expect(claim).toEqual({
      ...standing,
      owner: "new",
      epoch: 5,
      expiresAt: (change.now ?? 50) + 30,
    });
  },
);

test("its owner keeps the epoch to renew, and takes a new one to launch", () => {
  const epochFor = (purpose) =>
    bidFor(standing, { ...bid, owner: "old", now: 9_000, purpose }).claim.epoch;
  expect(["act", "launch", revival].map(epochFor)).toEqual([4, 5, 5]);
});

test("only a revival spends the budget, and never past its end", () => {
  const after = (revivals, purpose) =>
    bidFor({ ...standing, revivals }, { ...bid, owner: "old", now: 9_000, purpose });
  expect(after(revival.revivalsMax, "launch")).toMatchObject({ is: "mine" });
  expect(after(1, revival)).toMatchObject({ is: "mine", claim: { revivals: 2 } });
  expect(after(revival.revivalsMax, revival)).toMatchObject({
    is: "spent",
    claim: { revivals: revival.revivalsMax },
  });
});

describe("a revival", () => {
  const twice = { ...standing, revivals: 2, revived: { work: "w", death: "d2", at: 0, later: 1 } };
  const after = (claim, now, change) =>
    bidFor(claim, {
      ...bid,
      owner: "old",
      now,
      purpose: { ...revival, ...change },
    });

  test("waits twice as long as the one before it, and keeps what it does not know", () => {
    expect(after(twice, 1_500)).toEqual({ is: "early", byMs: 500 });
    const revived = { death: "d3", at: 2_000, later: 1 };
    expect(after(twice, 2_000).claim).toMatchObject({ revivals: 3, revived });
  });

  test("is paid for once, however many runners answer the same death", () => {
    const { claim } = after(twice, 2_000);
    expect(after(claim, 2_001)).toMatchObject({ is: "mine", claim: { revivals: 3 } });
    expect(after(claim, 9_000, { death: "d4" }).is).toBe("spent");
  });

  test("of work that was reopened has a fresh budget", () => {
    expect(after(twice, 1, { work: "next" }).claim.revivals).toBe(1);
  });
});

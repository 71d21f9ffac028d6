import { statfs } from "node:fs/promises";
import { Refusal } from "@bestir/protocol";
import type { Home } from "./home.ts";

const MIB = 1024 * 1024;
/** Kept free for the reports, wakes and receipts of work that has begun. */
const RESERVE_MAX_BYTES = 256 * MIB;
/** On a small disk, the reserve is this share of it. */
const RESERVE_SHARE_MAX = 0.1;

/** Refuses new work while there is still room for what is running to finish. */
export async function refuseIfDiskIsLow(home: Home): Promise<void> {
  const { bavail, blocks, bsize } = await statfs(home.root);
  const free = bavail * bsize;
  const reserve = Math.min(RESERVE_MAX_BYTES, blocks * bsize * RESERVE_SHARE_MAX);
  if (free >= reserve) return;
  const shown = (bytes: number): string => `${(bytes / MIB).toFixed(1)} MiB`;
  throw new Refusal(
    `The disk of ${home.root} on host ${await home.hostName()} is nearly full (${shown(free)} free), and its last ${shown(reserve)} are kept for work that has begun. Free some space, or run \`bestir prune --older-than 1d\`.`,
  );
}

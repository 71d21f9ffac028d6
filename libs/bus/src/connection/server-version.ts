import coerce from "semver/functions/coerce.js";
import satisfies from "semver/functions/satisfies.js";

/** Older servers lack `sync_interval: always`, or accept several winners of one compare-and-set. */
export const SERVER_VERSION_MIN = "2.10.27";

function isIn(range: string, version: string): boolean {
  return satisfies(coerce(version) ?? "0.0.0", range);
}

/** Whether a server that calls itself `version` keeps the promises that Bestir builds on. */
export function isSupportedServer(version: string): boolean {
  return isIn(`>=${SERVER_VERSION_MIN}`, version);
}

/** Before 2.15, compacting a block ignored `sync_interval: always`. */
export function survivesPowerLoss(version: string): boolean {
  return isIn(">=2.15.0", version);
}

/** Whether a write can depend on the last message of other subjects than its own. */
export function comparesAcrossSubjects(version: string): boolean {
  return isIn(">=2.12.0", version);
}

/** Whether the known ways round the server's authorisation are closed in this version. */
export function authorisesSoundly(version: string): boolean {
  return isIn("~2.11.16 || >=2.12.7", version);
}

/** Null for a server that can be trusted to confine hosts. */
export function authorisationWarning(version: string): string | null {
  if (authorisesSoundly(version)) return null;
  return `nats-server ${version} has known authorisation bypasses, so a host may get round its limits. Use 2.12.7 or later, by setting NATS_SERVER_BIN if the server is Bestir's own.`;
}

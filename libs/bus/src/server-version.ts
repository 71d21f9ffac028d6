import coerce from "semver/functions/coerce.js";
import gte from "semver/functions/gte.js";

/** Older servers lack `sync_interval: always`, or accept several winners of one compare-and-set. */
export const SERVER_VERSION_MIN = "2.10.27";

/** Whether a server that calls itself `version` keeps the promises that Bestir builds on. */
export function isSupportedServer(version: string): boolean {
  const parsed = coerce(version);
  return parsed !== null && gte(parsed, SERVER_VERSION_MIN);
}

import coerce from "semver/functions/coerce.js";
import gte from "semver/functions/gte.js";
import satisfies from "semver/functions/satisfies.js";

/** Older servers lack `sync_interval: always`, or accept several winners of one compare-and-set. */
export const SERVER_VERSION_MIN = "2.10.27";

/** Whether a server that calls itself `version` keeps the promises that Bestir builds on. */
export function isSupportedServer(version: string): boolean {
  const parsed = coerce(version);
  return parsed !== null && gte(parsed, SERVER_VERSION_MIN);
}

/** The lines of release in which the known ways round authorisation are closed. */
const AUTHORISATION_FIXED = "~2.11.16 || >=2.12.7";

export function authorisesSoundly(version: string): boolean {
  return satisfies(coerce(version) ?? "0.0.0", AUTHORISATION_FIXED);
}

/** Null for a server that can be trusted to confine hosts. */
export function authorisationWarning(version: string): string | null {
  if (authorisesSoundly(version)) return null;
  return `nats-server ${version} has known authorisation bypasses, so a host may get round its limits. Use 2.12.7 or later, by setting NATS_SERVER_BIN if the server is Bestir's own.`;
}

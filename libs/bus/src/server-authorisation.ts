import coerce from "semver/functions/coerce.js";
import satisfies from "semver/functions/satisfies.js";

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

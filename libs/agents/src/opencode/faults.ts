import type { ApiFault } from "@bestir/core";
import type { Failure } from "./messages.ts";
import { RESET_KEY } from "./plugin/notes.ts";

/** What the error that ended a reply at time `at` says of the model's service. */
export function faultOf({ name, data }: Failure, at: number): ApiFault | undefined {
  if (name === "ProviderAuthError") return { kind: "auth" };
  if (name !== "APIError") return undefined;
  const { statusCode = 0, isRetryable, metadata, responseHeaders = {} } = data;
  const noted = Number(metadata?.[RESET_KEY]);
  if (Number.isFinite(noted)) return { kind: "usage-limit", resetAt: noted };
  if (statusCode === 401 || statusCode === 403) return { kind: "auth" };
  if (statusCode === 402 || statusCode === 429) {
    const resetAt = resetIn(responseHeaders["retry-after"] ?? "", at);
    return { kind: "usage-limit", ...(Number.isFinite(resetAt) && { resetAt }) };
  }
  return statusCode >= 500 || isRetryable ? { kind: "outage" } : undefined;
}

/** The header holds either seconds or a date. */
function resetIn(retryAfter: string, at: number): number {
  return /^[\d.]+$/.test(retryAfter) ? at + Number(retryAfter) * 1000 : Date.parse(retryAfter);
}

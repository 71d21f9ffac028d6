import type { ApiFault } from "@bestir/core";
import * as z from "zod";

/** What Claude Code adds to the row that it writes for an error of the model's API. */
const ErrorRow = z.object({
  isApiErrorMessage: z.literal(true),
  error: z.string().optional(),
  apiErrorStatus: z.number().optional(),
  /** On a subscription. In seconds. */
  quotaLimits: z.object({ resetsAt: z.number() }).optional().catch(undefined),
});

const NO_CONNECTION = /connect|timed? ?out|network/i;

/** Undefined for an error that neither waiting nor a new login would mend. */
export function faultIn(value: unknown, text: string): ApiFault | undefined {
  const { data: row } = ErrorRow.safeParse(value);
  if (row === undefined) return undefined;
  const { error, apiErrorStatus: status, quotaLimits } = row;
  if (error === "authentication_failed" || error === "billing_error" || status === 401) {
    return { kind: "auth" };
  }
  if (error === "rate_limit" || status === 429) {
    return { kind: "usage-limit", resetAt: quotaLimits && quotaLimits.resetsAt * 1000 };
  }
  const down = status === undefined ? NO_CONNECTION.test(text) : status >= 500;
  return error === "server_error" || down ? { kind: "outage" } : undefined;
}

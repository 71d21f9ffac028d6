import type { ApiFault } from "@bestir/core";
import * as z from "zod";

/** A name, or an object whose one key is the name and may hold the HTTP status. */
export const ErrorInfo = z.union([
  z.string(),
  z.record(z.string(), z.object({ http_status_code: z.number().nullish() })),
]);

const Window = z.object({ used_percent: z.number(), resets_at: z.number().nullish() }).nullish();
export const RateLimits = z.object({ primary: Window, secondary: Window });

const KINDS: readonly (readonly [ApiFault["kind"], RegExp])[] = [
  ["usage-limit", /^(usage|rate|\w+_spend)_limit_exceeded$/],
  ["auth", /^unauthorized$/],
  ["outage", /^(internal_server_error|server_overloaded|\w+_unavailable)$/],
  ["outage", /^(http_connection_failed|response_stream_\w+|response_too_many_failed_attempts)$/],
];

/** Undefined for an error that is the turn's own affair. `limits` are the last that Codex heard. */
export function faultOf(
  info: z.infer<typeof ErrorInfo>,
  limits: z.infer<typeof RateLimits> | null,
): ApiFault | undefined {
  const [name = "", detail] = typeof info === "string" ? [info] : (Object.entries(info)[0] ?? []);
  const status = detail?.http_status_code;
  const kind = status ? kindOfStatus(status) : KINDS.find(([, names]) => names.test(name))?.[0];
  if (kind !== "usage-limit") return kind && { kind };
  // Work can go on only when every window that is full has begun anew.
  const resets = [limits?.primary, limits?.secondary].flatMap((window) =>
    window?.resets_at && window.used_percent >= 100 ? window.resets_at * 1_000 : [],
  );
  return resets.length === 0 ? { kind } : { kind, resetAt: Math.max(...resets) };
}

function kindOfStatus(status: number): ApiFault["kind"] | undefined {
  if (status === 429) return "usage-limit";
  if (status === 401 || status === 403) return "auth";
  return status >= 500 ? "outage" : undefined;
}

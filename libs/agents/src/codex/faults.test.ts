import { expect, test } from "vitest";
import { faultOf } from "./rollout.ts";

const withStatus = (name, http_status_code) => ({ [name]: { http_status_code } });

test.each([
  ["usage_limit_exceeded", "usage-limit"],
  [withStatus("response_too_many_failed_attempts", 429), "usage-limit"],
  [withStatus("http_connection_failed", 401), "auth"],
  [withStatus("http_connection_failed", 503), "outage"],
  [withStatus("http_connection_failed", null), "outage"],
  ["internal_server_error", "outage"],
  [withStatus("http_connection_failed", 404), undefined],
  ["context_window_exceeded", undefined],
])("%j is %s", (info, kind) => {
  expect(faultOf(info, null)?.kind).toBe(kind);
});

test("a limit lifts when the last window that is full begins anew", () => {
  const limits = (weekly) => ({
    primary: { used_percent: 100, resets_at: 1 },
    secondary: { used_percent: weekly, resets_at: 2 },
  });
  expect(faultOf("usage_limit_exceeded", limits(40)).resetAt).toBe(1_000);
  expect(faultOf("usage_limit_exceeded", limits(100)).resetAt).toBe(2_000);
});

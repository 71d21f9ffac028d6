import type { ApiFault } from "@bestir/core";
import { messageOf } from "@bestir/protocol";
import * as z from "zod";
import { kindOfStatus } from "../transcript.ts";

/** The protocol's code for "log in first". */
const AUTH_REQUIRED = -32_000;
const NO_CONNECTION =
  /fetch failed|connection (error|refused|reset)|could not connect|timed out|overloaded|\bE(CONN\w+|TIMEDOUT|NOTFOUND|AI_AGAIN)\b/i;

const AgentError = z.object({
  code: z.number(),
  message: z.string(),
  data: z.object({ details: z.string() }).optional().catch(undefined),
});

export function needsLogin(error: unknown): boolean {
  return AgentError.safeParse(error).data?.code === AUTH_REQUIRED;
}

export function wordsOfError(error: unknown): string {
  return AgentError.safeParse(error).data?.data?.details ?? messageOf(error);
}

/** The protocol has no codes for these. One agent gives the HTTP status as the code, and others in their words. */
export function faultOf(error: unknown): ApiFault | undefined {
  if (needsLogin(error)) return { kind: "auth" };
  const words = wordsOfError(error);
  const code = AgentError.safeParse(error).data?.code ?? 0;
  const status = code > 0 ? code : Number(/(?<![\w.:/-])[45]\d\d(?![\w/-]|\.\d)/.exec(words)?.[0]);
  if (status) {
    const kind = kindOfStatus(status);
    return kind && { kind };
  }
  if (/rate.?limit|quota|usage limit/i.test(words)) return { kind: "usage-limit" };
  return NO_CONNECTION.test(words) ? { kind: "outage" } : undefined;
}

import * as z from "zod";
import { FORMAT_VERSION } from "./format.ts";

/** The right to launch for a session and deliver to it. Loose, so that unknown fields survive. */
export const Claim = z.looseObject({
  v: z.literal(FORMAT_VERSION),
  /** One runner, for as long as one of its connections to pty-host lasts. */
  owner: z.string(),
  /** Rises with each new owner and each launch. pty-host refuses any lower than it has seen. */
  epoch: z.number().int().positive(),
  /** On the clock of the session's host, where every rival for the claim runs too. */
  expiresAt: z.number(),
  /** How often the session has been resumed after dying mid-turn. */
  revivals: z.number().int().nonnegative(),
  /** The latest of those: the work that the count is for, the death that it answered, and when. */
  revived: z.looseObject({ work: z.string(), death: z.string(), at: z.number() }).optional(),
});
export type Claim = z.infer<typeof Claim>;

/** The id under which the running of a session's checks is claimed, apart from the session itself. */
export function checksClaimId(session: string): string {
  return `${session}-checks`;
}

import * as z from "zod";
import { LABEL_LENGTH_MAX } from "./terminal.ts";

export const GITHUB_HINT_NAMES_MAX = 100;
const names = <Name extends z.ZodType>(name: Name) => z.array(name).max(GITHUB_HINT_NAMES_MAX);
const Label = z.string().max(LABEL_LENGTH_MAX);

/**
 * Word that something has happened on GitHub, sent to `hostSubject(host, "github")`. It is never
 * evidence: it only makes whoever watches these things look now rather than at the next poll.
 */
export const GitHubHint = z.object({
  /** As `owner/name`. */
  repository: Label,
  branches: names(Label),
  commits: names(Label),
  pullRequests: names(z.int()),
  /** A whole workflow has ended, and not only one of its jobs. */
  runEnded: z.boolean().default(false),
});
export type GitHubHint = z.infer<typeof GitHubHint>;

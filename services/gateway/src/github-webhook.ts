import { createHmac } from "node:crypto";
import { GITHUB_HINT_NAMES_MAX, type GitHubHint, LABEL_LENGTH_MAX } from "@bestir/protocol";
import type { Handler } from "hono";
import * as z from "zod";
import { Failure, parse, parseJson } from "./failure.ts";
import { isSameSecret } from "./guards.ts";
import type { GatewayParts } from "./parts.ts";

const EVENTS = ["check_run", "check_suite", "workflow_run", "status", "pull_request"];
/** For these, `created` is the news. */
const TALK_EVENTS = ["pull_request_review", "pull_request_review_comment", "issue_comment"];
/** Actions that can end no wait. */
const IDLE_ACTIONS = ["created", "requested", "in_progress", "labeled", "unlabeled", "edited"];

const Name = z.string().max(LABEL_LENGTH_MAX);
const Numbered = z.object({ number: z.int() });
const Run = z
  .object({ head_sha: Name, head_branch: Name.nullable(), pull_requests: z.array(Numbered) })
  .partial();

/** The little that is read of those events. */
const Delivery = z
  .object({
    action: z.string(),
    repository: z.object({ full_name: Name }),
    check_run: Run.extend({ check_suite: Run.optional() }),
    check_suite: Run,
    workflow_run: Run,
    pull_request: Numbered.extend({
      head: z.object({ ref: Name, sha: Name }).partial().optional(),
    }),
    /** To a comment, a pull request is an issue. */
    issue: Numbered,
    sha: Name,
    branches: z.array(z.object({ name: Name })),
  })
  .partial();

/**
 * Takes a signed delivery as a hint to look now. A wait is still settled by what `gh` says, in the one
 * place that polling settles it, so a delivery that is repeated, late or out of order doubles nothing.
 */
export function gitHubWebhook({ client, settings }: GatewayParts): Handler {
  const secret = settings.gitHubWebhookSecret;
  return async (c) => {
    if (!secret) throw new Failure("not-found", "The webhook is off. Set github_webhook_secret.");
    const body = Buffer.from(await c.req.arrayBuffer());
    const signature = `sha256=${createHmac("sha256", secret).update(body).digest("hex")}`;
    if (!isSameSecret(c.req.header("x-hub-signature-256") ?? "", signature)) {
      throw new Failure(
        "unauthorized",
        "The signature is missing or wrong. Give GitHub the same secret as github_webhook_secret.",
      );
    }
    const hint = hintOf(c.req.header("x-github-event") ?? "", body.toString());
    if (hint !== null) await client.hintGitHub(hint);
    return c.json({ looking: hint !== null });
  };
}

/** Null for a delivery that is of no interest. The body is JSON, or GitHub's form around it. */
export function hintOf(event: string, body: string): GitHubHint | null {
  const isTalk = TALK_EVENTS.includes(event);
  if (!isTalk && !EVENTS.includes(event)) return null;
  const json = body.startsWith("payload=") ? new URLSearchParams(body).get("payload") : body;
  const delivery = parse(Delivery, parseJson(json ?? "", "body"));
  if (!isTalk && IDLE_ACTIONS.includes(delivery.action ?? "")) return null;

  const { check_run, check_suite, workflow_run, pull_request: pull, branches = [] } = delivery;
  const runs = [check_run, check_run?.check_suite, check_suite, workflow_run];
  const pulls = [pull, delivery.issue, ...runs.flatMap((run) => run?.pull_requests)];
  return {
    repository: delivery.repository?.full_name ?? "",
    branches: distinct([
      pull?.head?.ref,
      ...runs.map((run) => run?.head_branch),
      ...branches.map(({ name }) => name),
    ]),
    commits: distinct([pull?.head?.sha, delivery.sha, ...runs.map((run) => run?.head_sha)]),
    pullRequests: distinct(pulls.map((one) => one?.number)),
    runEnded: event === "workflow_run" || event === "check_suite",
  };
}

function distinct<T>(values: readonly (T | null | undefined)[]): T[] {
  return [...new Set(values.flatMap((value) => value ?? []))].slice(
    0,
    GITHUB_HINT_NAMES_MAX,
  ) as T[];
}

// All that Bestir ever changes on GitHub, besides pushing. Each change names the commit that it is meant for.
import type { PullRequestDetails, PullRequestHead } from "@bestir/core";
import * as z from "zod";
import type { Access } from "./api.ts";
import { HEAD, Head } from "./pull-request-fields.ts";

const CREATE = `mutation Open($input: CreatePullRequestInput!) {
  createPullRequest(input: $input) { pullRequest { ...Head } }
} ${HEAD}`;

interface NewPullRequest {
  readonly repositoryId: string;
  /** A branch, or a fork's `owner:branch`. */
  readonly headRefName: string;
  readonly baseRefName: string;
  readonly title: string;
  readonly body: string;
}

/** GitHub refuses a second one that would be open for the same branch. */
export async function openPullRequest(
  access: Access,
  input: NewPullRequest,
): Promise<PullRequestHead> {
  const Created = z.object({ createPullRequest: z.object({ pullRequest: Head }) });
  return (await access.gitHub.query(access, CREATE, { input }, Created)).createPullRequest
    .pullRequest;
}

/** `gh` looks once more, and then merges it, queues it, or leaves it to GitHub's auto-merge. It overrides no rule. */
export function askToMerge(access: Access, pull: PullRequestDetails): Promise<void> {
  // `gh` joins a queue by way of auto-merge, which a repository may have turned off.
  if (pull.hasQueue && !pull.allowsAutoMerge)
    return change(access, "enqueuePullRequest", atHead(pull));
  const { host, owner, name } = access.repository;
  return access.gitHub.command(access, [
    ...["pr", "merge", String(pull.number), "--repo", `${host}/${owner}/${name}`, "--auto"],
    ...["--match-head-commit", pull.headSha, ...(pull.hasQueue ? [] : [`--${pull.mergeMethod}`])],
  ]);
}

export async function stopMerging(access: Access, pull: PullRequestHead): Promise<void> {
  if (pull.isQueued) await change(access, "dequeuePullRequest", { id: pull.id });
  else if (pull.hasAutoMerge)
    await change(access, "disablePullRequestAutoMerge", { pullRequestId: pull.id });
}

/** Has GitHub merge the base into the branch. */
export function updateBranch(access: Access, pull: PullRequestHead): Promise<void> {
  return change(access, "updatePullRequestBranch", atHead(pull));
}

function atHead({ id, headSha }: PullRequestHead): object {
  return { pullRequestId: id, expectedHeadOid: headSha };
}

async function change(access: Access, field: string, input: object): Promise<void> {
  const name = field.charAt(0).toUpperCase() + field.slice(1);
  const mutation = `mutation ${name}($input: ${name}Input!) { ${field}(input: $input) { clientMutationId } }`;
  await access.gitHub.query(access, mutation, { input }, z.unknown());
}

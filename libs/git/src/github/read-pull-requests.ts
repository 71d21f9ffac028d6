// Reads many pull requests of one repository in few queries. GitHub charges a point for each hundred
// lists in a query, and at least one, so a query here never holds more than a hundred.
import {
  type BranchRef,
  type CiResult,
  type PullRequestDetails,
  pullRequestOfBranch,
} from "@bestir/core";
import * as z from "zod";
import { type Access, GitHubError, type GraphqlError, parsed } from "./api.ts";
import {
  DETAILS,
  Details,
  detailsOf,
  HEAD,
  Head,
  JOBS,
  Jobs,
  nodes,
} from "./pull-request-fields.ts";

const HEADS_PER_QUERY_MAX = 100;
/** Details hold three lists, and are slow for GitHub to gather. */
const HEADS_PER_DETAILS = 4;
const JOB_PAGES_MAX = 20;

export type PullRef = number | BranchRef;

interface Question {
  readonly alias: string;
  readonly field: string;
  readonly size: number;
}

export interface Answers {
  readonly repositoryId: string;
  /** In the order asked. Null if there is no such pull request. */
  readonly heads: (Head | null)[];
  /** By number, with the head that was read along with them. */
  readonly details: Map<number, { head: Head; value: PullRequestDetails }>;
  /** How much of the hourly quota that took. */
  readonly points: number;
}

const Answer = z.object({
  repository: z.looseObject({
    id: z.string(),
    defaultBranchRef: z.object({ name: z.string() }).nullable(),
  }),
});

/** Finds the pull requests that `refs` mean, and reads the details of those with these numbers. */
export async function readPullRequests(
  access: Access,
  refs: readonly PullRef[],
  numbers: readonly number[],
): Promise<Answers> {
  const byField = new Map<string, Question>();
  const ask = (field: string, size: number): string => {
    const question = byField.get(field) ?? { alias: `q${byField.size}`, field, size };
    byField.set(field, question);
    return question.alias;
  };
  const ofRefs = refs.map((ref) => ({ ref, alias: ask(headField(ref), 1) }));
  const ofNumbers = numbers.map((number) =>
    ask(`pullRequest(number: ${number}) { ...Details }`, HEADS_PER_DETAILS),
  );

  const batches = inBatches([...byField.values()]);
  let points = batches.length;
  let repositoryId = "";
  let defaultBranch: string | null = null;
  const found: Record<string, unknown> = {};
  const unreadable = new Set<unknown>();
  for (const batch of batches) {
    const { data, errors } = await access.gitHub.queryInPart(access, queryOf(batch));
    const failure = errors.find((error) => !isAboutChecks(error) && !isAbsence(error));
    if (failure !== undefined) throw new GitHubError("unknown", failure.message);
    for (const { path } of errors.filter(isAboutChecks)) unreadable.add(path[1]);
    const { repository } = parsed(Answer, data);
    Object.assign(found, repository);
    repositoryId = repository.id;
    defaultBranch = repository.defaultBranchRef?.name ?? null;
  }

  const details: Answers["details"] = new Map();
  for (const alias of ofNumbers.filter((one) => found[one] !== null)) {
    const [head, rest] = [parsed(Head, found[alias]), parsed(Details, found[alias])];
    const commit = rest.commits?.[0]?.commit;
    const pages = unreadable.has(alias) ? [] : await allPages(access, commit);
    points += Math.max(pages.length - 1, 0);
    const jobs = unreadable.has(alias) ? null : pages.flat();
    details.set(head.number, { head, value: detailsOf(head, rest, jobs) });
  }
  const repository = { owner: access.repository.owner, defaultBranch };
  const heads = ofRefs.map(({ ref, alias }) =>
    typeof ref === "number"
      ? parsed(Head.nullable(), found[alias])
      : pullRequestOfBranch(parsed(nodes(Head), found[alias]), ref, repository),
  );
  return { repositoryId, heads, details, points };
}

function headField(ref: PullRef): string {
  if (typeof ref === "number") return `pullRequest(number: ${ref}) { ...Head }`;
  const order = "orderBy: { field: CREATED_AT, direction: DESC }";
  // A JSON string is a GraphQL string too.
  return `pullRequests(headRefName: ${JSON.stringify(ref.branch)}, first: 30, ${order}) { nodes { ...Head } }`;
}

function inBatches(questions: readonly Question[]): Question[][] {
  const batches: Question[][] = [];
  let room = 0;
  for (const question of questions) {
    if (question.size > room) {
      batches.push([]);
      room = HEADS_PER_QUERY_MAX;
    }
    batches.at(-1)?.push(question);
    room -= question.size;
  }
  return batches;
}

/** GitHub refuses a query that has a fragment to spare. */
function queryOf(batch: readonly Question[]): string {
  const fields = batch.map(({ alias, field }) => `${alias}: ${field}`).join("\n");
  const hasDetails = batch.some(({ size }) => size === HEADS_PER_DETAILS);
  return `query PullRequests($owner: String!, $name: String!) {
    repository(owner: $owner, name: $name) { id defaultBranchRef { name } ${fields} }
  } ${HEAD} ${hasDetails ? `${DETAILS} ${JOBS}` : ""}`;
}

/** A token that may not read checks still gets the rest of the answer. */
function isAboutChecks({ type, path }: GraphqlError): boolean {
  const parts = ["statusCheckRollup", "commits"];
  return type === "FORBIDDEN" && path.some((part) => parts.includes(String(part)));
}

function isAbsence({ type, path }: GraphqlError): boolean {
  return type === "NOT_FOUND" && path.length === 2;
}

const MORE_JOBS = `query MoreJobs($owner: String!, $name: String!, $oid: GitObjectID!, $after: String!) {
  repository(owner: $owner, name: $name) { object(oid: $oid) { ... on Commit {
    statusCheckRollup { contexts(first: 100, after: $after) { ...Jobs } }
  } } }
} ${JOBS}`;
const MoreJobs = z.object({
  repository: z.object({ object: z.object({ statusCheckRollup: Jobs }) }),
});

async function allPages(
  access: Access,
  commit: { oid: string; statusCheckRollup: z.infer<typeof Jobs> } | undefined,
): Promise<CiResult[][]> {
  const pages: CiResult[][] = [];
  for (let next = commit?.statusCheckRollup; next; ) {
    pages.push(next.jobs);
    if (!next.page.hasNextPage) break;
    if (pages.length === JOB_PAGES_MAX) {
      throw new GitHubError("unknown", `a commit has more than ${JOB_PAGES_MAX * 100} checks`);
    }
    const variables = { oid: commit?.oid, after: next.page.endCursor };
    next = (await access.gitHub.query(access, MORE_JOBS, variables, MoreJobs)).repository.object
      .statusCheckRollup;
  }
  return pages;
}

// What is asked of a pull request, and how GitHub's answer is read.
import {
  type Ci,
  type CiResult,
  ciOf,
  ciStateOf,
  excerpt,
  type PullRequestDetails,
  type PullRequestHead,
} from "@bestir/core";
import * as z from "zod";

const SUMMARY_LENGTH_MAX = 2_000;
/** A commit also has runs that were started by hand or by the clock, and no pull request shows those. */
const EVENTS = ["push", "pull_request", "pull_request_target"];

/** GitHub charges for each list, and this has none. */
export const HEAD = `fragment Head on PullRequest {
  id number title url state isDraft updatedAt totalCommentsCount reviewDecision
  headRefOid headRepositoryOwner { login } isCrossRepository baseRefName
  mergeable mergeCommit { oid } isInMergeQueue autoMergeRequest { enabledAt }
  statusCheckRollup { state }
}`;

const SUITE = "id app { slug } workflowRun { databaseId event url workflow { databaseId name } }";

export const JOBS = `fragment Jobs on StatusCheckRollupContextConnection {
  pageInfo { hasNextPage endCursor }
  nodes {
    __typename
    ... on StatusContext { context state description targetUrl createdAt }
    ... on CheckRun { databaseId name status conclusion title detailsUrl checkSuite { ${SUITE} } }
  }
}`;

export const DETAILS = `fragment Details on PullRequest {
  ...Head mergeStateStatus isMergeQueueEnabled
  repository { autoMergeAllowed viewerDefaultMergeMethod }
  commits(last: 1) { nodes { commit {
    oid
    statusCheckRollup { contexts(first: 100) { ...Jobs } }
    checkSuites(last: 100) { nodes { status conclusion ${SUITE} } }
  } } }
}`;

const lower = <const Word extends string>(...words: [Word, ...Word[]]) =>
  z.string().toLowerCase().pipe(z.enum(words));
/** What the token may not read comes as null. */
const present = <T>(node: z.ZodType<T>): z.ZodType<T[]> =>
  z
    .array(node.nullable())
    .nullable()
    .transform((all) => all?.filter((one) => one !== null) ?? []);
export const nodes = <T>(node: z.ZodType<T>): z.ZodType<T[]> =>
  z.object({ nodes: present(node) }).transform((list) => list.nodes);

export const Head = z
  .object({
    ...{ id: z.string(), number: z.int(), title: z.string(), url: z.string() },
    state: lower("open", "closed", "merged"),
    isDraft: z.boolean(),
    updatedAt: z.string(),
    totalCommentsCount: z.int().nullable(),
    reviewDecision: lower("approved", "changes_requested", "review_required").nullable(),
    headRefOid: z.string().regex(/^[0-9a-f]{40,64}$/),
    headRepositoryOwner: z.object({ login: z.string() }).nullable(),
    isCrossRepository: z.boolean(),
    baseRefName: z.string(),
    mergeable: z.string(),
    mergeCommit: z.object({ oid: z.string().regex(/^[0-9a-f]{40,64}$/) }).nullable(),
    isInMergeQueue: z.boolean(),
    autoMergeRequest: z.object({}).nullable(),
    statusCheckRollup: z.object({ state: z.string() }).nullable(),
  })
  .transform((pull): PullRequestHead & { rollup: string | null } => ({
    ...{ id: pull.id, number: pull.number, title: pull.title, url: pull.url, state: pull.state },
    headSha: pull.headRefOid,
    headOwner: pull.headRepositoryOwner?.login ?? null,
    isFromFork: pull.isCrossRepository,
    base: pull.baseRefName,
    mergeCommit: pull.mergeCommit?.oid ?? null,
    isDraft: pull.isDraft,
    hasConflict: pull.state === "open" && pull.mergeable === "CONFLICTING",
    isQueued: pull.isInMergeQueue,
    hasAutoMerge: pull.autoMergeRequest !== null,
    review: pull.reviewDecision,
    revision: `${pull.updatedAt} ${pull.totalCommentsCount} ${pull.reviewDecision} ${pull.isInMergeQueue}`,
    // It is no verdict, as it counts skipped and replaced jobs, but it changes when one may have.
    rollup: pull.statusCheckRollup?.state ?? null,
  }));
export type Head = z.infer<typeof Head>;

const Suite = z.object({
  id: z.string(),
  app: z.object({ slug: z.string() }).nullable(),
  workflowRun: z
    .object({
      databaseId: z.number().nullable(),
      event: z.string(),
      url: z.string(),
      workflow: z.object({ databaseId: z.number().nullable(), name: z.string() }),
    })
    .nullable(),
});

function placeIn({ id, app, workflowRun: run }: z.infer<typeof Suite>) {
  const workflow = String(run?.workflow.databaseId ?? run?.workflow.name ?? app?.slug ?? "app");
  return { workflow, event: run?.event ?? "", run: id };
}

const Progress = { status: z.string(), conclusion: z.string().nullable() };

const Status = z
  .object({
    __typename: z.literal("StatusContext"),
    ...{ context: z.string(), state: z.string(), createdAt: z.string() },
    ...{ description: z.string().nullable(), targetUrl: z.string().nullable() },
  })
  .transform(
    (status): CiResult => ({
      ...{ name: status.context, workflow: "", event: "", run: "", url: status.targetUrl ?? "" },
      state: ciStateOf("completed", status.state),
      order: Date.parse(status.createdAt),
      summary: excerpt(status.description ?? "", SUMMARY_LENGTH_MAX),
    }),
  );

const Job = z
  .object({
    __typename: z.literal("CheckRun"),
    ...{ databaseId: z.number().nullable(), name: z.string(), ...Progress },
    ...{ title: z.string().nullable(), detailsUrl: z.string().nullable(), checkSuite: Suite },
  })
  .transform(
    (job): CiResult => ({
      ...{ name: job.name, ...placeIn(job.checkSuite), url: job.detailsUrl ?? "" },
      state: ciStateOf(job.status, job.conclusion),
      order: job.databaseId ?? 0,
      job: (job.checkSuite.workflowRun && job.databaseId) ?? undefined,
      summary: excerpt(job.title ?? "", SUMMARY_LENGTH_MAX),
    }),
  );

export const PageInfo = z.object({ hasNextPage: z.boolean(), endCursor: z.string().nullable() });

/** One page of a commit's jobs and statuses. */
export const Jobs = z
  .object({ contexts: z.object({ pageInfo: PageInfo, nodes: present(Job.or(Status)) }) })
  .transform(({ contexts }) => ({ page: contexts.pageInfo, jobs: contexts.nodes }))
  .nullable();

/** An app has a suite on every commit, queued for ever if it has nothing to say. Those are no runs. */
const Runs = nodes(Suite.extend(Progress)).transform((suites) =>
  suites.flatMap((suite): CiResult | [] => {
    const { workflowRun: run, status, conclusion } = suite;
    if (run === null || !EVENTS.includes(run.event)) return [];
    const state = ciStateOf(status, conclusion);
    const order = run.databaseId ?? 0;
    return { ...placeIn(suite), name: run.workflow.name, state, order, url: run.url };
  }),
);

export const Details = z.object({
  mergeStateStatus: z.string().toLowerCase(),
  isMergeQueueEnabled: z.boolean(),
  repository: z.object({
    autoMergeAllowed: z.boolean(),
    viewerDefaultMergeMethod: lower("merge", "squash", "rebase"),
  }),
  commits: nodes(
    z.object({
      commit: z.object({ oid: z.string(), statusCheckRollup: Jobs, checkSuites: Runs.nullable() }),
    }),
  ).nullable(),
});

/** `jobs` are those of every page, or null if they could not all be read. */
export function detailsOf(
  head: Head,
  { mergeStateStatus, isMergeQueueEnabled, repository, commits }: z.infer<typeof Details>,
  jobs: readonly CiResult[] | null,
): PullRequestDetails {
  const commit = commits?.[0]?.commit;
  const without = (verdict: Ci["verdict"]): Ci => ({ verdict, results: [] });
  // Just after a push, the list of commits can be behind.
  const isBehind = commit?.oid !== head.headSha;
  return {
    ...head,
    ci:
      jobs === null
        ? without("unreadable")
        : isBehind
          ? without("pending")
          : ciOf(jobs, commit.checkSuites ?? []),
    mergeState: mergeStateStatus,
    hasQueue: isMergeQueueEnabled,
    allowsAutoMerge: repository.autoMergeAllowed,
    mergeMethod: repository.viewerDefaultMergeMethod,
  };
}

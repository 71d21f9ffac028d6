// Runs a query against GitHub's own published schema, so that whatever GitHub would refuse is refused.
import * as fs from "node:fs";
import { join } from "node:path";
import { buildClientSchema, execute, GraphQLError, parse, validate } from "graphql";

const SCHEMA_PATH = join(
  import.meta.dirname,
  "../../../node_modules/@octokit/graphql-schema/schema.json",
);
let schema = null;

/** Gives the body of the answer, the operation's name, and its cost by GitHub's published formula. */
export async function answer(github, { query, variables }) {
  schema ??= buildClientSchema(JSON.parse(fs.readFileSync(SCHEMA_PATH, "utf8")), {
    assumeValid: true,
  });
  const document = parse(query);
  const [operation] = document.definitions;
  const refusals = validate(schema, document);
  const { data, errors } =
    refusals.length > 0
      ? { errors: refusals }
      : await execute({ schema, document, rootValue: rootOf(github), variableValues: variables });
  const listed = errors?.map(({ message, path, extensions }) => ({
    type: extensions.type,
    path,
    message,
  }));
  const points = Math.max(Math.round(listsIn(document, operation) / 100), 1);
  return { name: operation.name?.value, points, body: { data, errors: listed } };
}

/** How many lists GitHub would have to fetch, if each were full. */
function listsIn(document, { selectionSet }) {
  const counts = (selectionSet?.selections ?? []).map((node) => {
    if (node.kind === "FragmentSpread") {
      return listsIn(
        document,
        document.definitions.find(({ name }) => name?.value === node.name.value),
      );
    }
    const size = node.arguments?.find(({ name }) => /^(first|last)$/.test(name.value));
    return size
      ? 1 + Number(size.value.value ?? 100) * listsIn(document, node)
      : listsIn(document, node);
  });
  return counts.reduce((sum, count) => sum + count, 0);
}

const failure = (type, message) => new GraphQLError(message, { extensions: { type } });
const FORBIDDEN = () => failure("FORBIDDEN", "Resource not accessible by personal access token");

const list =
  (all) =>
  ({ first, last, after = null }) => {
    const size = first ?? last;
    if (!(size >= 1 && size <= 100))
      throw failure("EXCESSIVE_PAGINATION", "Ask for 1 to 100 records.");
    const start = last ? Math.max(all.length - last, 0) : Number(after);
    const pageInfo = { hasNextPage: start + size < all.length, endCursor: String(start + size) };
    return { nodes: all.slice(start, start + size), pageInfo, totalCount: all.length };
  };

const actor = (login) => ({ __typename: login.endsWith("[bot]") ? "Bot" : "User", login });
const progress = (conclusion) => ({
  status: conclusion ? "COMPLETED" : "IN_PROGRESS",
  conclusion: conclusion.toUpperCase() || null,
});
export const workflowId = (run) =>
  run.workflowId ?? [...run.workflow].reduce((sum, letter) => sum + letter.charCodeAt(0), 0);
export const runUrl = (run) => `https://github.com/acme/widget/actions/runs/${run.id}`;

function rootOf(github) {
  const pullWith = (id) => github.pulls.find(({ number }) => `pull-${number}` === id);
  const change =
    (act) =>
    ({ input }) => {
      const pull = pullWith(input.pullRequestId ?? input.id);
      if (input.expectedHeadOid && input.expectedHeadOid !== github.headOf(pull)) {
        throw failure("UNPROCESSABLE", "Head branch was modified. Review and try the merge again.");
      }
      act(pull, mergeStateOf(github, pull), input);
      return {};
    };
  const refuse = (message) => {
    throw failure("UNPROCESSABLE", message);
  };
  return {
    node: ({ id }) => ({ __typename: "PullRequest", ...pullOf(github, pullWith(id)) }),
    repository: ({ owner, name }) =>
      `${owner}/${name}` === "acme/widget"
        ? repositoryOf(github)
        : failure(
            "NOT_FOUND",
            `Could not resolve to a Repository with the name '${owner}/${name}'.`,
          ),
    createPullRequest({ input: { title, body, baseRefName: base, headRefName } }) {
      const [branch, owner = "acme"] = headRefName.split(":").reverse();
      if (github.pulls.some((pull) => pull.branch === branch && pull.state === "OPEN")) {
        refuse(`A pull request already exists for ${owner}:${branch}.`);
      }
      if (github.tipOf(branch) === null) refuse("Head ref must be a branch");
      return { pullRequest: pullOf(github, github.open({ title, body, base, branch, owner })) };
    },
    mergePullRequest: change((pull, state) => {
      if (github.rules.queue || !["CLEAN", "UNSTABLE"].includes(state))
        refuse("Pull Request is not mergeable");
      github.merge(pull);
    }),
    enablePullRequestAutoMerge: change((pull, state, { mergeMethod }) => {
      if (!github.rules.autoMerge) refuse("Auto merge is not allowed for this repository");
      if (state === "CLEAN" && !github.rules.queue) refuse("Pull request is in clean status");
      Object.assign(pull, state === "CLEAN" ? { isQueued: true } : { autoMerge: mergeMethod });
    }),
    disablePullRequestAutoMerge: change((pull) => Object.assign(pull, { autoMerge: null })),
    enqueuePullRequest: change((pull) => Object.assign(pull, { isQueued: true })),
    dequeuePullRequest: change((pull) => Object.assign(pull, { isQueued: false })),
    updatePullRequestBranch: change((pull) => {
      const parents = ["-p", github.headOf(pull), "-p", github.tipOf(pull.base)];
      const commit = github.git(
        "commit-tree",
        github.mergedTree(pull),
        ...parents,
        "-m",
        "Merge main",
      );
      github.git("update-ref", `refs/heads/${pull.branch}`, commit);
    }),
  };
}

function repositoryOf(github) {
  const labelled = (label) => github.issues.filter(({ labels }) => labels.includes(label));
  return {
    id: "widget",
    url: "https://github.com/acme/widget",
    defaultBranchRef: { name: "main" },
    autoMergeAllowed: github.rules.autoMerge,
    viewerDefaultMergeMethod: "SQUASH",
    object: ({ oid }) => commitOf(github, oid),
    pullRequest({ number }) {
      const pull = github.pulls.find((one) => one.number === number);
      const message = `Could not resolve to a PullRequest with the number of ${number}.`;
      return pull ? pullOf(github, pull) : failure("NOT_FOUND", message);
    },
    pullRequests({ headRefName, ...page }) {
      const pulls = github.pulls.filter(({ branch }) => branch === headRefName);
      return list(pulls.reverse().map((pull) => pullOf(github, pull)))(page);
    },
    label: ({ name }) => (labelled(name).length > 0 ? { name } : null),
    issues({ labels: [label], states, ...page }) {
      const issues = labelled(label).filter(({ state = "OPEN" }) => states.includes(state));
      const url = ({ number }) => `https://github.com/acme/widget/issues/${number}`;
      return list(issues.map((issue) => ({ body: "", url: url(issue), ...issue })))(page);
    },
  };
}

function reviewDecisionOf(github, { reviews }) {
  if (!github.rules.review) return null;
  const counted = reviews.filter(
    ({ by, state }) => github.permissions[by] && state !== "COMMENTED",
  );
  const latest = [...new Map(counted.map(({ by, state }) => [by, state])).values()];
  const decision = ["CHANGES_REQUESTED", "APPROVED"].find((state) => latest.includes(state));
  return decision ?? "REVIEW_REQUIRED";
}

const hasConflict = (github, pull) =>
  pull.hasConflict ?? (pull.sha === undefined && github.mergedTree(pull) === null);

function mergeStateOf(github, pull) {
  if (pull.state !== "OPEN") return "UNKNOWN";
  if (hasConflict(github, pull)) return "DIRTY";
  const head = github.headOf(pull);
  if (github.rules.upToDate && github.git("rev-list", "-1", `${head}..${pull.base}`))
    return "BEHIND";
  if (github.rules.review && reviewDecisionOf(github, pull) !== "APPROVED") return "BLOCKED";
  return (commitOf(github, head).statusCheckRollup?.state ?? "SUCCESS") === "SUCCESS"
    ? "CLEAN"
    : "UNSTABLE";
}

function pullOf(github, pull) {
  const { number, title, url, state, branch, base, owner } = pull;
  const commit = commitOf(github, github.headOf(pull));
  const words = ({ id, by, body, at = 0 }) => ({
    createdAt: new Date(at).toISOString(),
    submittedAt: new Date(at).toISOString(),
    ...{ id, body, url: `${url}#${id}`, author: actor(by), isMinimized: false },
    viewerDidAuthor: by === "me",
    // Every member of an organisation is called one, whatever they may do.
    authorAssociation: "MEMBER",
  });
  const reviews = pull.reviews.map((review) => ({
    ...words(review),
    state: review.state,
    authorCanPushToRepository: github.permissions[review.by] === "write",
    comments: list(review.comments.map((comment) => ({ originalLine: comment.line, ...comment }))),
  }));
  return {
    ...{ id: `pull-${number}`, number, title, url, state, isDraft: false },
    ...{ headRefName: branch, baseRefName: base, headRefOid: commit.oid },
    headRepositoryOwner: { ...actor(owner), id: owner },
    isCrossRepository: owner !== "acme",
    repository: () => repositoryOf(github),
    updatedAt: new Date(pull.changes * 1_000).toISOString(),
    totalCommentsCount: pull.comments.length,
    reviewDecision: reviewDecisionOf(github, pull),
    mergeable: () =>
      state !== "OPEN" ? "UNKNOWN" : hasConflict(github, pull) ? "CONFLICTING" : "MERGEABLE",
    mergeStateStatus: () => mergeStateOf(github, pull),
    mergeCommit: pull.mergeCommit && { oid: pull.mergeCommit },
    isMergeQueueEnabled: github.rules.queue,
    isInMergeQueue: pull.isQueued ?? false,
    autoMergeRequest: pull.autoMerge ? { enabledAt: new Date(0).toISOString() } : null,
    statusCheckRollup: commit.statusCheckRollup,
    commits: list([{ commit }]),
    reviews: list(reviews),
    comments: list(pull.comments.map(words)),
    timelineItems: list(
      pull.removals.map((reason, at) => ({
        __typename: "RemovedFromMergeQueueEvent",
        id: `removal-${at}`,
        reason,
      })),
    ),
  };
}

/** A run that awaits approval has no jobs, so only its suite shows it. */
function commitOf(github, oid) {
  const runs = github.runs.filter(({ sha }) => sha === oid);
  const suiteOf = (run) => ({
    ...{ id: `suite-${run.id}`, app: { slug: "github-actions" }, ...progress(run.conclusion) },
    workflowRun: {
      // GitHub sends ids that are too large for the `Int` that its schema promises.
      ...{ databaseId: run.id % 1e9, event: run.event, url: runUrl(run) },
      workflow: { databaseId: workflowId(run), name: run.workflow },
    },
  });
  const jobs = runs.flatMap((run) =>
    run.jobs.map(({ id, name, conclusion }) => ({
      ...{ __typename: "CheckRun", databaseId: id, name, ...progress(conclusion) },
      ...{ startedAt: new Date(id * 1_000).toISOString(), isRequired: false },
      ...{ detailsUrl: `${runUrl(run)}/job/${id}`, checkSuite: suiteOf(run) },
    })),
  );
  const statuses = github.statuses
    .filter(({ sha }) => sha === oid)
    .map((status) => ({
      __typename: "StatusContext",
      createdAt: new Date(0).toISOString(),
      ...status,
    }));
  const states = [
    ...jobs.map(({ conclusion }) => conclusion ?? "PENDING"),
    ...statuses.map((one) => one.state),
  ];
  const readable = (all) => (github.mayReadChecks ? all : all.map(FORBIDDEN));
  const idleApp = { id: "suite-app", app: { slug: "idle-app" }, status: "QUEUED" };
  return {
    __typename: "Commit",
    oid,
    checkSuites: list(readable([idleApp, ...runs.map(suiteOf)])),
    statusCheckRollup:
      states.length === 0
        ? null
        : {
            state: ["FAILURE", "PENDING"].find((state) => states.includes(state)) ?? "SUCCESS",
            contexts: list([...readable(jobs), ...statuses]),
          },
  };
}

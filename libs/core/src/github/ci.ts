// What the jobs, statuses and workflow runs of one commit come to.

/** Worst first. `held` waits for a person to approve it. */
const STATES = ["failed", "cancelled", "held", "pending", "passed", "skipped"] as const;
export type CiState = (typeof STATES)[number];

/** A job, a commit status, or a whole workflow run. */
export interface CiResult {
  readonly name: string;
  readonly state: CiState;
  /** The id of its workflow or app, since two may share a name. Empty for a commit status. */
  readonly workflow: string;
  /** What started its workflow. Empty outside GitHub Actions. */
  readonly event: string;
  /** The run that it is, or is part of. */
  readonly run: string;
  /** Higher for a later try. */
  readonly order: number;
  readonly url: string;
  /** The id of a job that has a log. */
  readonly job?: number | undefined;
  /** What it says of itself. */
  readonly summary?: string | undefined;
}

export interface Ci {
  /** With `none`, nothing is under way and nothing has tested the commit. */
  readonly verdict: "pass" | "fail" | "pending" | "held" | "none" | "unreadable";
  /** Those that count, worst first. */
  readonly results: readonly CiResult[];
}

/** GitHub starts these runs for its own ends, such as Dependabot's updates and Copilot's reviews. */
export const GITHUBS_OWN_EVENT = "dynamic";
const AGREEMENT_BOT = /\b(easy)?cla(\b|assistant)|\bdco\b|\blicen[cs]e/i;

const BY_CONCLUSION: Readonly<Record<string, CiState>> = {
  ...{ success: "passed", skipped: "skipped", neutral: "skipped", cancelled: "cancelled" },
  ...{ failure: "failed", error: "failed", timed_out: "failed", startup_failure: "failed" },
  action_required: "held",
};

/** From GitHub's words, in either case. A conclusion that this does not know is never a pass. */
export function ciStateOf(status: string, conclusion: string | null): CiState {
  if (/^(waiting|action_required)$/i.test(status)) return "held";
  const isOver = status.toLowerCase() === "completed";
  return (isOver && BY_CONCLUSION[conclusion?.toLowerCase() ?? ""]) || "pending";
}

/**
 * `runs` are those that the jobs belong to. They tell what no job can: that more jobs are to come,
 * or that none could start.
 */
export function ciOf(jobs: readonly CiResult[], runs: readonly CiResult[] = []): Ci {
  const all = [...jobs, ...runs];
  const counted = lastTries(jobs.filter((job) => isVerdict(job, all)));
  const untold = lastTries(runs.filter((run) => isVerdict(run, all))).filter((run) => {
    const own = counted.filter((job) => job.run === run.run);
    if (isFailure(run)) return !own.some(isFailure);
    return isUnfinished(run) && !own.some(({ state }) => state === run.state);
  });
  const results = [...counted, ...untold].sort(
    (a, b) => STATES.indexOf(a.state) - STATES.indexOf(b.state) || a.name.localeCompare(b.name),
  );
  const [worst] = results;
  if (worst !== undefined && isFailure(worst)) return { verdict: "fail", results };
  if (worst?.state === "held" || worst?.state === "pending")
    return { verdict: worst.state, results };
  return { verdict: results.some(showsThatCiRan) ? "pass" : "none", results };
}

export function isFailure({ state }: CiResult): boolean {
  return state === "failed" || state === "cancelled";
}

export function isUnfinished({ state }: CiResult): boolean {
  return state === "pending" || state === "held";
}

/**
 * A workflow that is started twice often cancels one of its runs in favour of the other. A job that
 * the other run skips has not been made up for.
 */
function isVerdict(result: CiResult, all: readonly CiResult[]): boolean {
  if (result.event === GITHUBS_OWN_EVENT && /dependabot/i.test(result.name)) return false;
  const skipsIt = (twin: string): boolean =>
    all.some(({ run, name, state }) => run === twin && name === result.name && state === "skipped");
  const isLiveTwin = ({ workflow, run, state }: CiResult): boolean =>
    workflow === result.workflow &&
    run !== result.run &&
    state !== "cancelled" &&
    state !== "skipped" &&
    !skipsIt(run);
  return result.state !== "cancelled" || result.event === "" || !all.some(isLiveTwin);
}

/** A try replaces an earlier one of the same workflow and event. Its twin from another event stands. */
function lastTries(results: readonly CiResult[]): CiResult[] {
  const keyOf = ({ workflow, event, name }: CiResult): string =>
    JSON.stringify([workflow, event, name]);
  const inOrder = results.toSorted((a, b) => a.order - b.order);
  return [...new Map(inOrder.map((result) => [keyOf(result), result])).values()];
}

function showsThatCiRan({ state, event, name }: CiResult): boolean {
  const mayBeBot = event === "" || event === "pull_request_target";
  return (
    state === "passed" && event !== GITHUBS_OWN_EVENT && !(mayBeBot && AGREEMENT_BOT.test(name))
  );
}

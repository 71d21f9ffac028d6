import { existsSync } from "node:fs";
import { runGh } from "@bestir/git";
import { failureOf, type ProgramOptions, type ProgramResult } from "@bestir/machine";
import {
  CHECK_RUNS_MAX,
  type CheckOutcome,
  LABEL_LENGTH_MAX,
  type PrResult,
  type PullRequest,
} from "@bestir/protocol";
import * as z from "zod";

const GH_NEEDS_LOGIN_CODE = 4;

const Text = z.string().transform((text) => text.slice(0, LABEL_LENGTH_MAX));

/** A check run has a name, a status and a conclusion. A commit status has a context and a state. */
const GhCheck = z.object({
  name: Text.nullish(),
  workflowName: Text.nullish(),
  status: Text.nullish(),
  conclusion: Text.nullish(),
  context: Text.nullish(),
  state: Text.nullish(),
  startedAt: Text.nullish(),
});
type GhCheck = z.infer<typeof GhCheck>;

const GhPullRequest = z.object({
  number: z.int().nonnegative(),
  title: Text,
  url: Text,
  state: z
    .string()
    .toLowerCase()
    .pipe(z.enum(["open", "closed", "merged"])),
  headRefOid: Text,
  statusCheckRollup: z.array(GhCheck).nullable(),
});

const PASSED = new Set(["SUCCESS", "NEUTRAL", "SKIPPED"]);
const FAILED = new Set([
  "FAILURE",
  "ERROR",
  "CANCELLED",
  "TIMED_OUT",
  "ACTION_REQUIRED",
  "STARTUP_FAILURE",
]);
const WORST_FIRST: CheckOutcome[] = ["fail", "pending", "pass"];

/** The pull request of the branch that is checked out in `cwd`. Never rejects. */
export async function readPullRequest(
  options: ProgramOptions & { cwd: string },
): Promise<PrResult> {
  // Left to find the branch itself, gh follows it to a fork, and never takes "123" for a number.
  const args = ["pr", "view", "--json", Object.keys(GhPullRequest.shape).join()];
  const result = await runGh(args, options);
  if (result.kind === "exited" && result.code === 0) return parsed(result.stdout);
  // A missing folder and a missing program fail with the same code.
  if (!existsSync(options.cwd)) return unavailable("unknown", "the folder is gone");
  return explained(result);
}

function unavailable(code: string, detail: string): PrResult {
  return { kind: "unavailable", code, detail };
}

function explained(result: ProgramResult): PrResult {
  const detail = failureOf(result);
  if (result.kind !== "exited") {
    return unavailable(result.kind === "failed" ? "unknown" : result.kind, detail);
  }
  const { stderr, code } = result;
  if (/^no (open )?pull requests found/m.test(stderr)) return { kind: "absent" };
  // This comes first because its advice mentions logging in.
  if (/known GitHub host|no git remotes found/.test(stderr)) return { kind: "unsupported" };
  if (/rate limit/i.test(stderr)) return unavailable("rate-limited", detail);
  const needsLogin = code === GH_NEEDS_LOGIN_CODE || /gh auth login|HTTP 401/.test(stderr);
  return unavailable(needsLogin ? "not-authenticated" : "unknown", detail);
}

function parsed(stdout: string): PrResult {
  let answer: z.infer<typeof GhPullRequest>;
  try {
    answer = GhPullRequest.parse(JSON.parse(stdout));
  } catch {
    return unavailable("unknown", "gh's answer is not a pull request");
  }
  const { headRefOid, statusCheckRollup, ...head } = answer;
  const runs = checkRunsOf(statusCheckRollup ?? []);
  const checks = runs[0]?.outcome ?? null;
  const checkRuns = runs.slice(0, CHECK_RUNS_MAX);
  return { kind: "ok", value: { ...head, headSha: headRefOid, checks, checkRuns } };
}

/** Worst first, and then by name, so that the order in which GitHub lists them is not a change. */
function checkRunsOf(checks: GhCheck[]): PullRequest["checkRuns"] {
  // A check that was run again is listed once for each try, and only the last try counts.
  const latest = new Map<string, GhCheck>();
  for (const check of checks) {
    const key = JSON.stringify([check.workflowName, check.name, check.context]);
    const rival = latest.get(key);
    if (!rival || startOf(check) >= startOf(rival)) latest.set(key, check);
  }
  return [...latest.values()]
    .map((check) => ({ name: check.name ?? check.context ?? "", outcome: outcomeOf(check) }))
    .sort(
      (a, b) =>
        WORST_FIRST.indexOf(a.outcome) - WORST_FIRST.indexOf(b.outcome) ||
        a.name.localeCompare(b.name),
    );
}

/** A try that is still queued has no start, or the year 1, and is the last. */
function startOf(check: GhCheck): number {
  const at = Date.parse(check.startedAt ?? "");
  if (at > 0) return at;
  return outcomeOf(check) === "pending" ? Number.POSITIVE_INFINITY : 0;
}

/** A verdict that this does not know is never a pass. */
function outcomeOf({ status, conclusion, state }: GhCheck): CheckOutcome {
  const verdict = state || (status === "COMPLETED" && conclusion) || "";
  if (PASSED.has(verdict)) return "pass";
  return FAILED.has(verdict) ? "fail" : "pending";
}

import { latestRuns } from "@bestir/core";
import { runGh, runGit } from "@bestir/git";
import type { ProgramResult } from "@bestir/machine";
import type { Finding } from "@bestir/protocol";
import * as z from "zod";
import { type CheckOptions, found, gitPushed, outputOf, pending, unreadable } from "./programs.ts";

const RUNS_READ_MAX = 100;
const PASSED = new Set(["success", "neutral", "skipped"]);

const Word = z.string().toLowerCase();
const PullRequest = z.object({
  state: Word.pipe(z.enum(["open", "closed", "merged"])),
  url: z.string().default(""),
});
const Run = z.object({
  status: Word,
  conclusion: Word.nullish(),
  workflowDatabaseId: z.number().nullish(),
  workflowName: z.string().default(""),
  event: z.string().default(""),
  headSha: z.string().default(""),
  url: z.string().default(""),
});
type Run = z.infer<typeof Run>;

/** What `gh` answered, if that has the form asked for. */
async function gh<T>(
  args: string[],
  schema: z.ZodType<T>,
  setting: CheckOptions,
): Promise<{ value: T | undefined; result: ProgramResult }> {
  const result = await runGh(args, setting);
  try {
    return { value: schema.parse(JSON.parse(outputOf(result) ?? "")), result };
  } catch {
    return { value: undefined, result };
  }
}

/** `ref` is a number, a URL or a branch. */
export async function pullRequestMerged(ref: string, setting: CheckOptions): Promise<Finding> {
  const args = ["pr", "view", ref, "--json", Object.keys(PullRequest.shape).join()];
  const { value, result } = await gh(args, PullRequest, setting);
  if (value?.state === "merged") return found("pass", "it is merged", value.url);
  if (value?.state === "open") return pending("it is open", value.url);
  if (value?.state === "closed")
    return found("fail", "it was closed without being merged", value.url);
  const absent = /^no (open )?pull requests found|Could not resolve to a PullRequest/m;
  return result.kind === "exited" && absent.test(result.stderr)
    ? found("fail", "there is no such pull request")
    : unreadable("gh", result);
}

function runNamedBy(ref: string): { id: string | null; repository: string | undefined } {
  const [, repository, inUrl] = /^https?:\/\/(.+)\/actions\/runs\/(\d+)/.exec(ref) ?? [];
  return { id: inUrl ?? (/^\d+$/.test(ref) ? ref : null), repository };
}

/** Some distributions ship a `gh` that cannot list the runs of a commit. Asking it takes no network. */
export async function isGhTooOldFor(ref: string, setting: CheckOptions): Promise<boolean> {
  if (runNamedBy(ref).id !== null) return false;
  const { result } = await gh(["run", "list", "--commit", "0", "--help"], z.never(), setting);
  return result.kind === "exited" && result.stderr.includes("unknown flag: --commit");
}

/** `ref` is the id or URL of one run, or a branch, tag or commit for all of its workflows. */
export async function runGreen(ref: string, setting: CheckOptions): Promise<Finding> {
  const fields = ["--json", Object.keys(Run.shape).join()];
  const { id, repository } = runNamedBy(ref);
  if (id !== null) {
    const where = repository === undefined ? [] : ["--repo", repository];
    const { value, result } = await gh(["run", "view", id, ...where, ...fields], Run, setting);
    return value === undefined ? unreadable("gh", result) : verdictOn([value]);
  }

  // Just after a push, a branch's newest runs are still those of the commit before.
  const lookup = await runGit(["rev-parse", "--verify", "--quiet", `${ref}^{commit}`], setting);
  if (lookup.kind !== "exited") return unreadable("git", lookup);
  const commit = outputOf(lookup);
  const pushed = commit === null ? null : await gitPushed(commit, setting);
  if (pushed !== null && pushed.result !== "pass") return pushed;
  const filter = commit === null ? ["--branch", ref] : ["--commit", commit];
  const args = ["run", "list", ...filter, "--limit", String(RUNS_READ_MAX), ...fields];
  const { value: runs, result } = await gh(args, z.array(Run), setting);
  if (runs === undefined) return unreadable("gh", result);
  // It may be mistyped, but it may also be a branch that someone else has yet to push.
  if (commit === null && runs.length === 0) {
    return pending("nothing has run, and git knows no such name here. Check its spelling");
  }
  return verdictOn(latestRuns(runs));
}

function verdictOn(runs: readonly Run[]): Finding {
  const listed = (some: readonly Run[]): string =>
    some.map((run) => `${run.workflowName}: ${run.conclusion || run.status} ${run.url}`).join("\n");
  const over = runs.filter(({ status, conclusion }) => status === "completed" && conclusion);
  const failed = over.filter(({ conclusion }) => !PASSED.has(conclusion ?? ""));
  if (failed.length > 0) return found("fail", "a run has not succeeded", listed(failed));
  if (over.length < runs.length) return pending("a run is under way", listed(runs));
  // Runs that were all skipped have shown nothing.
  if (!over.some(({ conclusion }) => conclusion === "success")) return pending("nothing has run");
  return found("pass", "every run has succeeded", listed(runs));
}

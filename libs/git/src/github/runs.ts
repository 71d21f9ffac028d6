// Workflow runs and the logs of their jobs, from the REST API.
import { type CiResult, ciStateOf, GITHUBS_OWN_EVENT, plainText } from "@bestir/core";
import * as z from "zod";
import { tailOfGh } from "../programs.ts";
import { type Access, GitHubError, restPath } from "./api.ts";

const LOG_TIMEOUT_MS = 60_000;
/** The steps that tidy up after a failure print too, so this is far more than is shown. */
const LOG_READ_LENGTH_MAX = 500_000;
const ESCAPES_FLAG = "--allow-escape-sequences";

const Run = z
  .object({
    ...{ id: z.number(), workflow_id: z.number(), name: z.string().nullish(), event: z.string() },
    ...{ status: z.string().nullable(), conclusion: z.string().nullable() },
    ...{ head_sha: z.string(), html_url: z.string() },
  })
  .transform((run): CiResult & { commit: string; title: string } => ({
    // A workflow can give each of its runs a name of its own, and a later one still replaces it.
    ...{ name: "", title: run.name ?? "", workflow: String(run.workflow_id), event: run.event },
    ...{ run: String(run.id), order: run.id, url: run.html_url, commit: run.head_sha },
    state: ciStateOf(run.status ?? "", run.conclusion),
  }));
export type Run = z.infer<typeof Run>;
const Runs = z.object({ workflow_runs: z.array(Run) });

/** Null if there is no such run. */
export function readRun(access: Access, id: string): Promise<Run | null> {
  return orNull(access.gitHub.get(access, `actions/runs/${id}`, Run));
}

/** The runs of the repository's own workflows, on a commit or on the last commit of a branch to have any. */
export async function readRuns(
  access: Access,
  of: { head_sha: string } | { branch: string },
): Promise<Run[]> {
  const query = new URLSearchParams({ ...of, per_page: "100", exclude_pull_requests: "true" });
  const listed = await access.gitHub.get(access, `actions/runs?${query}`, Runs);
  const runs = listed.workflow_runs.filter(({ event }) => event !== GITHUBS_OWN_EVENT);
  return runs.filter(({ commit }) => commit === runs[0]?.commit);
}

/** The whole id of a commit that only GitHub has. Null if it has none that begins so. */
export async function findCommit(access: Access, start: string): Promise<string | null> {
  const commits = z.array(z.object({ sha: z.string() }));
  const [commit] =
    (await orNull(access.gitHub.get(access, `commits?sha=${start}&per_page=1`, commits))) ?? [];
  return commit?.sha.startsWith(start.toLowerCase()) ? commit.sha : null;
}

function orNull<T>(reading: Promise<T>): Promise<T | null> {
  return reading.catch((error: unknown) => {
    if (error instanceof GitHubError && error.code === "not-found") return null;
    throw error;
  });
}

/** A job's log up to its last error, without its times and colours. Null if it cannot be had. */
export async function readLog(
  { repository, env, signal }: Access,
  job: number,
): Promise<string | null> {
  const args = [
    "api",
    "--hostname",
    repository.host,
    restPath(repository, `actions/jobs/${job}/logs`),
  ];
  const options = { env, signal, timeoutMs: LOG_TIMEOUT_MS, outputLengthMax: LOG_READ_LENGTH_MAX };
  // A `gh` since 2.97 prints no colours without this flag, and an earlier one does not know it.
  let { isWhole, output } = await tailOfGh([...args, ESCAPES_FLAG], options);
  if (!isWhole && output.includes("unknown flag"))
    ({ isWhole, output } = await tailOfGh(args, options));
  if (!isWhole) return null;
  const lines = plainText(output)
    .replace(/^\uFEFF?\d{4}-\S+Z /gm, "")
    .trimEnd()
    .split("\n");
  const last = lines.findLastIndex((line) => line.startsWith("##[error]"));
  return lines.slice(0, last === -1 ? undefined : last + 1).join("\n");
}

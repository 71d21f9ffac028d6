// `run:REF green`.
import { ciOf, isFailure } from "@bestir/core";
import {
  type Access,
  findCommit,
  Git,
  type GitHub,
  GitHubError,
  gitHubRemotes,
  knownHost,
  pageAt,
  type Run,
  readRun,
  readRuns,
} from "@bestir/git";
import type { Finding } from "@bestir/protocol";
import { type CheckOptions, found, gitPushed, NO_GITHUB_REMOTE, pending } from "./programs.ts";

/** `ref` is the id or URL of one run, or a branch, tag or commit for all of its workflows. */
export function runGreen(gitHub: GitHub, ref: string, setting: CheckOptions): Promise<Finding> {
  return look(gitHub, ref, setting).catch((error: unknown) => {
    if (!(error instanceof GitHubError)) throw error;
    return found("unknown", "gh gave no answer", error.message);
  });
}

async function look(gitHub: GitHub, ref: string, setting: CheckOptions): Promise<Finding> {
  const { cwd, env, signal } = setting;
  const page = pageAt(ref);
  const id = /^actions\/runs\/(\d+)/.exec(page?.rest ?? "")?.[1];
  if (page && id) {
    if ((await knownHost(page.repository.host, env)) === null)
      return found("unknown", NO_GITHUB_REMOTE);
    const run = await readRun(gitHub, { repository: page.repository, env, signal }, id);
    return run === null ? found("unknown", "GitHub shows no such run") : verdictOn([run]);
  }

  // Git is asked first: a commit's short id can be all digits, and just after a push a branch's
  // newest runs are still those of the commit before.
  const commit = await new Git(cwd, env, { signal }).commitOf(ref);
  const pushed = commit === null ? null : await gitPushed(commit, setting);
  if (pushed !== null && pushed.result !== "pass") return pushed;
  const remotes = await gitHubRemotes(cwd, env);
  if (remotes === null) return found("unknown", NO_GITHUB_REMOTE);
  const access = { repository: remotes.repository, env, signal };
  if (commit !== null) return verdictOn(await readRuns(gitHub, access, { head_sha: commit }));
  const runs = await runsOnlyGitHubKnows(gitHub, access, ref);
  // It may be mistyped, but it may also be a branch that someone else has yet to push.
  return runs.length > 0
    ? verdictOn(runs)
    : pending("nothing has run, and git knows no such name here. Check its spelling");
}

async function runsOnlyGitHubKnows(gitHub: GitHub, access: Access, ref: string): Promise<Run[]> {
  const run = /^\d+$/.test(ref) ? await readRun(gitHub, access, ref) : null;
  if (run !== null) return [run];
  const commit = /^[0-9a-f]{7,64}$/i.test(ref) ? await findCommit(gitHub, access, ref) : null;
  return readRuns(gitHub, access, commit === null ? { branch: ref } : { head_sha: commit });
}

function verdictOn(runs: readonly Run[]): Finding {
  const { verdict, results } = ciOf(runs);
  const listed = (some: readonly Run[]): string =>
    some.map(({ title, state, url }) => `${title}: ${state} ${url}`).join("\n");
  const counted = runs.filter((run) => results.includes(run));
  switch (verdict) {
    case "pass":
      return found("pass", "every run has succeeded", listed(counted));
    case "fail":
      return found("fail", "a run has not succeeded", listed(counted.filter(isFailure)));
    case "held":
      return found("unknown", "a run waits for a maintainer to approve it", listed(counted));
    case "pending":
      return pending("a run is under way", listed(counted));
    default:
      return pending("nothing has run");
  }
}

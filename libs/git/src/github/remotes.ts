// Which GitHub repository a folder means, and where its branches go. It follows `gh`, and asks GitHub nothing.
import type { BranchRef } from "@bestir/core";
import { runProgram } from "@bestir/machine";
import { runGh } from "../programs.ts";
import { Git } from "../worktrees/git.ts";
import type { Repository } from "./api.ts";

const TIMEOUT_MS = 10_000;
const PUBLIC_HOST = "github.com";
/** Unless `gh repo set-default` has chosen one, the first of these is where pull requests go. */
const USUAL_NAMES = ["upstream", "github", "origin"];
const ADDRESS =
  /^(?:(?<scheme>[a-z+]+):\/\/(?:[^/]*@)?(?<host>\w[\w.-]*)(?::\d+)?\/|(?:[^/]*@)?(?<sshHost>\w[\w.-]*):\/?)(?<owner>[\w.-]+)\/(?<name>[\w.-]+?)(?:\.git)?\/?$/i;

export interface Remotes {
  /** The remote that pull requests and issues are at, and its repository. */
  readonly main: string;
  readonly repository: Repository;
  /** Those that are on GitHub, by name. */
  readonly all: ReadonlyMap<string, Repository>;
  readonly config: ReadonlyMap<string, string>;
}

/** Null if none is on GitHub. */
export async function gitHubRemotes(cwd: string, env: NodeJS.ProcessEnv): Promise<Remotes | null> {
  const pattern = "^(remote|branch|push|url)\\.";
  const listed = await new Git(cwd, env).textOrNull("config", "-z", "--get-regexp", pattern);
  const settings = (listed ?? "").split("\0").map((line): [string, string] => {
    const [key = "", ...value] = line.split("\n");
    return [key, value.join("\n")];
  });
  const config = new Map(settings);
  const all = new Map<string, Repository>();
  for (const [key, url] of settings) {
    const name = /^remote\.(.+)\.url$/.exec(key)?.[1];
    if (name === undefined || all.has(name)) continue;
    for (const address of new Set([url, expanded(url, settings)])) {
      const repository = all.has(name) ? null : await repositoryAt(address, env);
      if (repository !== null) all.set(name, repository);
    }
  }
  const chosen = [...all.keys()].find((name) => config.has(`remote.${name}.gh-resolved`));
  const main = chosen ?? USUAL_NAMES.find((name) => all.has(name)) ?? [...all.keys()][0] ?? "";
  const own = all.get(main);
  if (own === undefined) return null;
  // `gh repo set-default` can also name a repository that is no remote.
  const [name, owner] = config.get(`remote.${main}.gh-resolved`)?.split("/").reverse() ?? [];
  return { main, repository: name && owner ? { ...own, owner, name } : own, all, config };
}

/** The pull request that a local branch stands for: its number, if it was checked out by that. */
export function pullOfBranch({ all, config }: Remotes, branch: string): number | BranchRef {
  const setting = (key: string): string => config.get(`branch.${branch}.${key}`) ?? "";
  const number = /^refs\/pull\/(\d{1,9})\/head$/.exec(setting("merge"))?.[1];
  if (number !== undefined) return Number(number);
  const followsUpstream = /^(upstream|tracking)$/.test(config.get("push.default") ?? "");
  const pushUrls = [...all.keys()].map((name) => config.get(`remote.${name}.pushurl`) ?? "");
  const owners = [
    ...[...all.values()].map(({ owner }) => owner),
    ...[setting("remote"), setting("pushremote"), ...pushUrls].flatMap(
      (url) => ADDRESS.exec(url)?.groups?.owner ?? [],
    ),
  ];
  return {
    branch: (followsUpstream && setting("merge").replace(/^refs\/heads\//, "")) || branch,
    owners: [...new Set(owners.map((owner) => owner.toLowerCase()))],
  };
}

/** The repository of a page on GitHub, and what follows it in the address. */
export function pageAt(url: string): { repository: Repository; rest: string } | null {
  const [, host, owner, name, rest = ""] =
    /^https?:\/\/(?:www\.)?(\w[\w.-]*)\/([\w.-]+)\/([\w.-]+)\/(.*)$/.exec(url) ?? [];
  return host && owner && name ? { repository: { host, owner, name }, rest } : null;
}

/** Whether `gh` has a token for the host. Null if it is not installed. */
export async function isLoggedIn(host: string, env: NodeJS.ProcessEnv): Promise<boolean | null> {
  const result = await runGh(["auth", "token", "--hostname", host], { env, timeoutMs: TIMEOUT_MS });
  if (result.kind === "not-installed") return null;
  return result.kind !== "exited" || result.code === 0;
}

/** As git's `insteadOf` would have it. */
function expanded(url: string, settings: readonly [string, string][]): string {
  const [longest] = settings
    .filter(([key, start]) => key.endsWith(".insteadof") && url.startsWith(start))
    .sort(([, a], [, b]) => b.length - a.length);
  if (longest === undefined) return url;
  return longest[0].slice("url.".length, -".insteadof".length) + url.slice(longest[1].length);
}

async function repositoryAt(url: string, env: NodeJS.ProcessEnv): Promise<Repository | null> {
  const { scheme = "ssh", sshHost, host = sshHost, owner, name } = ADDRESS.exec(url)?.groups ?? {};
  if (!host || !owner || !name) return null;
  const known =
    (await knownHost(host, env)) ??
    (scheme.includes("ssh") ? await knownHost(await hostOfAlias(host, env), env) : null);
  return known === null ? null : { host: known, owner, name };
}

/** `gh` would send an enterprise token to any host at all, so only one that it knows is asked. */
export async function knownHost(name: string, env: NodeJS.ProcessEnv): Promise<string | null> {
  const host = name.toLowerCase().replace(/^(ssh|www)\.(?=github\.com$)/, "");
  if (host === PUBLIC_HOST || host === env.GH_HOST?.toLowerCase()) return host;
  const args = ["config", "get", "user", "--host", host];
  const result = await runGh(args, { env, timeoutMs: TIMEOUT_MS });
  return result.kind === "exited" && result.code === 0 && result.stdout.trim() !== "" ? host : null;
}

/** People with two accounts give GitHub a second name in their ssh settings. */
async function hostOfAlias(alias: string, env: NodeJS.ProcessEnv): Promise<string> {
  const result = await runProgram("ssh", ["-G", alias], { env, timeoutMs: TIMEOUT_MS });
  return (result.kind === "exited" && /^hostname (\S+)$/m.exec(result.stdout)?.[1]) || alias;
}

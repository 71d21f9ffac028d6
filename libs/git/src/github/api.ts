// GitHub's API, by way of `gh api`, which holds the user's login.
import { oneLine } from "@bestir/core";
import { derivedId, failureOf, type ProgramResult } from "@bestir/machine";
import * as z from "zod";
import { runGh } from "../programs.ts";

/** GitHub itself gives up on a request after 10 s. */
const TIMEOUT_MS = 60_000;
const GH_NEEDS_LOGIN_CODE = 4;
/** What GitHub asks for after a secondary limit that names no time. */
const PAUSE_DEFAULT_MS = 60_000;
const PAUSE_MAX_MS = 3_600_000;
const ANSWERS_KEPT_MAX = 500;
const DETAIL_LENGTH_MAX = 300;
/** All that decides which `gh` runs, and as whom. */
const LOGIN_VARIABLES =
  /^(PATH|HOME|XDG_CONFIG_HOME|GH_CONFIG_DIR|(GH|GITHUB)_(ENTERPRISE_)?TOKEN)$/;

export interface Repository {
  readonly host: string;
  readonly owner: string;
  readonly name: string;
}

/** A repository, the environment whose login reaches it, and the client to ask through. */
export interface Access {
  readonly gitHub: GitHub;
  readonly repository: Repository;
  readonly env: NodeJS.ProcessEnv;
  readonly signal?: AbortSignal | undefined;
}

export class GitHubError extends Error {
  /** As in a terminal's `pr`, such as "not-authenticated". A 403 is "denied", and a 404 "not-found". */
  readonly code: string;

  constructor(code: string, detail: string) {
    super(oneLine(detail, DETAIL_LENGTH_MAX));
    this.code = code;
  }
}

const GraphqlError = z.object({
  type: z.string().optional(),
  message: z.string(),
  path: z.array(z.string().or(z.number())).default([]),
});
export type GraphqlError = z.infer<typeof GraphqlError>;
const GraphqlAnswer = z.object({
  data: z.unknown().optional(),
  errors: z.array(GraphqlError).default([]),
});

interface Response {
  readonly status: number;
  readonly headers: ReadonlyMap<string, string>;
  readonly body: string;
}

/** The same for two callers who share a quota. */
export function loginOf({ repository, env }: Omit<Access, "gitHub">): string {
  const variables = Object.entries(env).filter(([name]) => LOGIN_VARIABLES.test(name));
  return derivedId(repository.host, JSON.stringify(variables.sort()));
}

/** Make one for a whole service, so that all of it waits when GitHub says to. Each call throws a `GitHubError`. */
export class GitHub {
  /** By login and quota: the time before which nothing is to be asked. */
  readonly #pausedUntil = new Map<string, number>();
  /** By login and path. GitHub charges nothing for saying that an answer has not changed. */
  readonly #answers = new Map<string, { etag: string; value: unknown }>();

  /** For a query of which any part may fail. It is given `$owner` and `$name`. */
  async queryInPart(
    access: Access,
    query: string,
    variables: object = {},
  ): Promise<{ data: unknown; errors: GraphqlError[] }> {
    const { owner, name } = access.repository;
    const input = JSON.stringify({ query, variables: { owner, name, ...variables } });
    const response = await this.#request(access, "graphql", ["graphql", "--input", "-"], input);
    const { data, errors } = parsed(GraphqlAnswer, jsonIn(response));
    const whole = errors.find(({ path }) => path.length < 2);
    if (whole !== undefined) throw new GitHubError("unknown", whole.message);
    return { data, errors };
  }

  /** For a query or a mutation that must succeed whole. */
  async query<T>(
    access: Access,
    query: string,
    variables: object,
    schema: z.ZodType<T>,
  ): Promise<T> {
    const { data, errors } = await this.queryInPart(access, query, variables);
    if (errors[0] !== undefined) throw new GitHubError("unknown", errors[0].message);
    return parsed(schema, data);
  }

  /** Reads a path below the repository's own in the REST API. */
  async get<T>(access: Access, path: string, schema: z.ZodType<T>): Promise<T> {
    const whole = restPath(access.repository, path);
    const key = `${loginOf(access)} ${whole}`;
    const known = this.#answers.get(key);
    const condition = known ? ["--header", `If-None-Match: ${known.etag}`] : [];
    const response = await this.#request(access, "rest", [whole, ...condition]);
    const value =
      known && response.status === 304 ? (known.value as T) : parsed(schema, jsonIn(response));
    const etag = response.headers.get("etag") ?? known?.etag;
    this.#answers.delete(key);
    if (etag !== undefined) this.#answers.set(key, { etag, value });
    const [oldest = ""] = this.#answers.keys();
    if (this.#answers.size > ANSWERS_KEPT_MAX) this.#answers.delete(oldest);
    return value;
  }

  /** Runs another command of `gh`'s, which talks to the GraphQL API. */
  async command(access: Access, args: string[]): Promise<void> {
    this.#refuseIfPaused(`${loginOf(access)} graphql`);
    const { env, signal } = access;
    const result = await runGh(args, { env, signal, timeoutMs: TIMEOUT_MS });
    if (result.kind !== "exited" || result.code !== 0) throw errorOf(result);
  }

  async #request(access: Access, quota: string, args: string[], input?: string): Promise<Response> {
    const { repository, env, signal } = access;
    const key = `${loginOf(access)} ${quota}`;
    this.#refuseIfPaused(key);
    const words = ["api", "--hostname", repository.host, "--include", ...args];
    const result = await runGh(words, { env, signal, input, timeoutMs: TIMEOUT_MS });
    const response = result.kind === "exited" ? responseIn(result.stdout) : null;
    if (result.kind !== "exited" || response === null) throw errorOf(result);
    const isLimited =
      result.code !== 0 && (response.status === 429 || /rate limit/i.test(result.stderr));
    const pauseMs = pauseAskedIn(response) ?? (isLimited ? PAUSE_DEFAULT_MS : null);
    if (pauseMs !== null) this.#pausedUntil.set(key, Date.now() + Math.min(pauseMs, PAUSE_MAX_MS));
    if (isLimited) throw rateLimited(this.#pausedUntil.get(key) ?? 0);
    if (response.status >= 400) throw errorOf(result, response.status);
    return response;
  }

  #refuseIfPaused(key: string): void {
    const until = this.#pausedUntil.get(key) ?? 0;
    if (Date.now() < until) throw rateLimited(until);
    this.#pausedUntil.delete(key);
  }
}

export function restPath({ owner, name }: Repository, path: string): string {
  return `repos/${owner}/${name}/${path}`;
}

export function parsed<T>(schema: z.ZodType<T>, value: unknown): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw new GitHubError("unknown", "GitHub's answer is not of the form that was asked for");
}

function jsonIn({ body }: Response): unknown {
  try {
    return JSON.parse(body);
  } catch {
    throw new GitHubError("unknown", "GitHub's answer is not JSON");
  }
}

/** What `--include` prints. Null if no answer came. */
function responseIn(stdout: string): Response | null {
  const [head, status, lines = ""] =
    /^HTTP\S* (\d{3}).*\r?\n((?:.+\r?\n)*)\r?\n/.exec(stdout) ?? [];
  if (head === undefined) return null;
  const fields = [...lines.matchAll(/^(\S+): (.*)$/gm)];
  const headers = new Map(fields.map(([, name = "", value = ""]) => [name.toLowerCase(), value]));
  return { status: Number(status), headers, body: stdout.slice(head.length) };
}

function pauseAskedIn({ headers }: Response): number | null {
  const seconds = Number(headers.get("retry-after"));
  if (seconds > 0) return seconds * 1_000;
  if (headers.get("x-ratelimit-remaining") !== "0") return null;
  // By GitHub's own clock, since this one may be wrong.
  const now = Date.parse(headers.get("date") ?? "") || Date.now();
  const leftMs = Number(headers.get("x-ratelimit-reset")) * 1_000 - now;
  return leftMs >= 0 ? leftMs : null;
}

function rateLimited(until: number): GitHubError {
  const time = new Date(until).toISOString();
  return new GitHubError(
    "rate-limited",
    `its rate limit is reached, so nothing is asked until ${time}`,
  );
}

function errorOf(result: ProgramResult, status?: number): GitHubError {
  const detail = failureOf(result).replace(/^gh: /, "");
  if (result.kind !== "exited") {
    return new GitHubError(result.kind === "failed" ? "unknown" : result.kind, detail);
  }
  if (result.code === GH_NEEDS_LOGIN_CODE || status === 401) {
    return new GitHubError("not-authenticated", "gh is not logged in. Run `gh auth login`.");
  }
  return new GitHubError(
    status === 404 ? "not-found" : status === 403 ? "denied" : "unknown",
    detail,
  );
}

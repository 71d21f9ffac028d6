import { createHash } from "node:crypto";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { answer, runUrl, workflowId } from "./graph.ts";

const NOT_FOUND = { status: 404, body: { message: "Not Found" } };
const LOG_STORE = "https://logs.example/";

export function serve(github) {
  return createServer(async (request, response) => {
    const [url, sent] = [new URL(request.url, "https://api.github.com"), await text(request)];
    // `gh` sends this when its caller is killed before it has given it the query.
    if (url.pathname === "/graphql" && sent === "") return response.writeHead(400).end();
    const usual = () =>
      url.pathname === "/graphql" ? answer(github, JSON.parse(sent)) : rest(github, url);
    const asked = { path: url.pathname, body: sent };
    const reply = (await github.intercept?.(asked, usual)) ?? (await usual());
    const { name = url.pathname, points = 1, headers, body } = reply;
    const isJson = typeof body !== "string";
    const content = isJson ? JSON.stringify(body) : body;
    const etag = `W/"${createHash("sha256").update(content).digest("hex")}"`;
    const status = request.headers["if-none-match"] === etag ? 304 : (reply.status ?? 200);
    github.requests.push({ name, status, points: status === 304 ? 0 : points });
    response.writeHead(status, {
      "content-type": isJson ? "application/json; charset=utf-8" : "text/plain",
      ...(request.method === "GET" && { etag }),
      ...{ "x-ratelimit-limit": "5000", "x-ratelimit-remaining": "4000", ...headers },
    });
    response.end(status === 304 ? undefined : content);
  });
}

function rest(github, { pathname, searchParams }) {
  const runOf = (run) => ({
    ...{ id: run.id, name: run.workflow, workflow_id: workflowId(run), event: run.event },
    ...{ head_sha: run.sha, head_branch: run.branch, html_url: runUrl(run) },
    ...{ status: run.conclusion ? "completed" : "in_progress", conclusion: run.conclusion || null },
  });
  const routes = {
    "/repos/acme/widget/actions/runs"() {
      const isMeant = (run) =>
        ["head_sha", "branch"].every((key) => {
          const wanted = searchParams.get(key);
          return wanted === null || wanted === (key === "branch" ? run.branch : run.sha);
        });
      const runs = github.runs.filter(isMeant).reverse().map(runOf);
      return { body: { total_count: runs.length, workflow_runs: runs } };
    },
    "/repos/acme/widget/actions/runs/(\\d+)"(id) {
      const run = github.runs.find((one) => one.id === Number(id));
      return run && { body: runOf(run) };
    },
    "/repos/acme/widget/actions/jobs/(\\d+)/logs": (id) => ({
      ...{ status: 302, headers: { location: `${LOG_STORE}${id}` }, body: "" },
    }),
    "/(\\d+)"(id) {
      const run = github.runs.find(({ jobs }) => jobs.some((job) => job.id === Number(id)));
      return run?.log && { body: run.log.replace(/^/gm, "2027-01-01T00:00:00.0000000Z ") };
    },
    "/repos/acme/widget/commits"() {
      const run = github.runs.find(({ sha }) => sha.startsWith(searchParams.get("sha")));
      return run && { body: [{ sha: run.sha }] };
    },
    "/repos/acme/widget/collaborators/([^/]+)/permission": (login) => ({
      body: { permission: github.permissions[login] ?? "read" },
    }),
  };
  for (const [pattern, route] of Object.entries(routes)) {
    const match = new RegExp(`^${pattern}$`).exec(pathname);
    if (match) return route(match[1]) || NOT_FOUND;
  }
  return NOT_FOUND;
}

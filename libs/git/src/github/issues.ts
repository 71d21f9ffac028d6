import type { Issue } from "@bestir/protocol";
import * as z from "zod";
import type { Access } from "./api.ts";
import { PageInfo } from "./pull-request-fields.ts";

/** A plan holds a thousand tasks, and earlier plans may hold as many issues that are still open. */
const PAGES_MAX = 30;

const QUERY = `query Issues($owner: String!, $name: String!, $label: String!, $after: String) {
  repository(owner: $owner, name: $name) {
    label(name: $label) { name }
    issues(labels: [$label], states: [OPEN], first: 100, after: $after, orderBy: { field: CREATED_AT, direction: ASC }) {
      pageInfo { hasNextPage endCursor }
      nodes { number url title body }
    }
  }
}`;
const Node = z.object({ number: z.int(), url: z.string(), title: z.string(), body: z.string() });
const Answer = z.object({
  repository: z.object({
    label: z.object({}).nullable(),
    issues: z.object({ pageInfo: PageInfo, nodes: z.array(Node) }),
  }),
});

/** The open issues with a label, oldest first. Null if the repository has no such label. */
export async function readIssues(
  access: Access,
  label: string,
): Promise<(Issue & { body: string })[] | null> {
  const all: (Issue & { body: string })[] = [];
  let after: string | null = null;
  for (let pages = 0; pages < PAGES_MAX; pages++) {
    const variables: object = { label, after };
    const { repository } = await access.gitHub.query(access, QUERY, variables, Answer);
    if (repository.label === null) return null;
    const { nodes, pageInfo } = repository.issues;
    // The address has the repository's name as it is today, which a remote may not.
    const nameIn = (url: string): string => url.split("/").slice(3, 5).join("/");
    all.push(...nodes.map((issue) => ({ ...issue, repository: nameIn(issue.url) })));
    if (!pageInfo.hasNextPage) break;
    after = pageInfo.endCursor;
  }
  return all;
}

// What people have said on a pull request.
import type { Remark, Talk } from "@bestir/core";
import * as z from "zod";
import { type Access, GitHubError } from "./api.ts";
import { nodes } from "./pull-request-fields.ts";

/** Each costs a request. The latest to speak are asked about first. */
const COMMENTERS_MAX = 30;

const WORDS =
  "id url body isMinimized viewerDidAuthor authorAssociation author { __typename login }";
const QUERY = `query Talk($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviews(last: 100) { nodes {
      ${WORDS} at: submittedAt state authorCanPushToRepository
      comments(first: 100) { nodes { path body startLine line originalLine } }
    } }
    comments(last: 100) { nodes { ${WORDS} at: createdAt } }
    timelineItems(last: 1, itemTypes: [REMOVED_FROM_MERGE_QUEUE_EVENT]) {
      nodes { ... on RemovedFromMergeQueueEvent { id reason } }
    }
  } }
}`;

const Words = z.object({
  ...{ id: z.string(), url: z.string(), body: z.string(), authorAssociation: z.string() },
  ...{ isMinimized: z.boolean(), viewerDidAuthor: z.boolean(), at: z.string().nullable() },
  author: z.object({ __typename: z.string(), login: z.string() }).nullable(),
});
type Words = z.infer<typeof Words>;
const Line = z.int().nullable();
const Review = Words.extend({
  state: z
    .string()
    .toLowerCase()
    .pipe(z.enum(["changes_requested", "commented", "approved", "other"]).catch("other")),
  authorCanPushToRepository: z.boolean(),
  comments: nodes(
    z
      .object({
        path: z.string(),
        body: z.string(),
        startLine: Line,
        line: Line,
        originalLine: Line,
      })
      // A comment on code that has since changed has only the line that it was made on.
      .transform(({ path, body, startLine, line, originalLine }) => {
        return { path, body, lines: [startLine, line ?? originalLine].filter(Boolean).join("-") };
      }),
  ),
});
const Answer = z.object({
  repository: z.object({
    pullRequest: z.object({
      reviews: nodes(Review),
      comments: nodes(Words),
      timelineItems: nodes(z.object({ id: z.string(), reason: z.string().nullable() })),
    }),
  }),
});

/** Nobody's access is asked about for what is `told` already. */
export async function readTalk(
  access: Access,
  number: number,
  told: ReadonlySet<string>,
): Promise<Talk> {
  const { reviews, comments, timelineItems } = (
    await access.gitHub.query(access, QUERY, { number }, Answer)
  ).repository.pullRequest;
  const asked = new Map<string, boolean>();
  for (const comment of comments
    .toReversed()
    .filter((one) => isAnotherPersons(one) && !told.has(one.id))) {
    const login = loginOf(comment);
    if (!asked.has(login) && asked.size < COMMENTERS_MAX)
      asked.set(login, await canPush(access, comment));
  }
  const remarkOf = (words: Words, isWriter: boolean): Omit<Remark, "kind" | "comments"> => {
    const { id, url, body, at, viewerDidAuthor } = words;
    return {
      id,
      url,
      body,
      author: loginOf(words),
      isFromWriter: isWriter && isAnotherPersons(words),
      sharedLoginAt: viewerDidAuthor && isPersons(words) && at !== null ? Date.parse(at) : null,
    };
  };
  const [removal] = timelineItems;
  return {
    remarks: [
      ...reviews.map((review) => ({
        ...remarkOf(review, review.authorCanPushToRepository),
        ...{ kind: review.state, comments: review.comments },
      })),
      ...comments.map((comment) => ({
        ...remarkOf(comment, asked.get(loginOf(comment)) ?? false),
        ...{ kind: "commented" as const, comments: [] },
      })),
    ],
    removal: removal ? { id: removal.id, reason: removal.reason ?? "it gave no reason" } : null,
  };
}

function loginOf({ author }: Words): string {
  return author?.login ?? "ghost";
}

function isPersons({ author, isMinimized }: Words): boolean {
  return author?.__typename === "User" && !isMinimized;
}

function isAnotherPersons(words: Words): boolean {
  return isPersons(words) && !words.viewerDidAuthor;
}

/** A comment says only that its author is a member or a collaborator, and either may be one who only reads. */
async function canPush(access: Access, comment: Words): Promise<boolean> {
  if (comment.authorAssociation === "OWNER") return true;
  const path = `collaborators/${encodeURIComponent(loginOf(comment))}/permission`;
  try {
    const { permission } = await access.gitHub.get(
      access,
      path,
      z.object({ permission: z.string() }),
    );
    return permission === "write" || permission === "admin";
  } catch (error) {
    // GitHub tells this only to those who may push themselves.
    if (error instanceof GitHubError && ["denied", "not-found"].includes(error.code)) return false;
    throw error;
  }
}

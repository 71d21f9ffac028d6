import { excerpt, oneLine } from "@bestir/core";
import { type GitHub, GitHubError, readIssues, requireGitHub } from "@bestir/git";
import { encodedSize, Refusal } from "@bestir/protocol";
import type { ServiceContext } from "@bestir/runtime";
import { environmentById } from "../environment.ts";
import type { RunnerReply, RunnerRequest } from "../parts.ts";

const TITLE_LENGTH_MAX = 256;
const BODY_LENGTH_MAX = 16_000;
/** Well within one entry of a plan, even once they are quoted. */
const REPLY_SIZE_MAX_BYTES = 300 * 1024;
/** GitHub shows no HTML comment outside code, so whoever gave the label has not read it. */
const CODE_OR_HIDDEN = /(```[\s\S]*?(?:```|$)|`[^`\n]*`)|<!--[\s\S]*?(?:-->|$)/g;

/** The oldest open issues with the label that are not `known`, as many as fit one reply. */
export async function newIssues(
  { cwd, environment, label, known }: RunnerRequest<"issues">,
  context: ServiceContext,
  gitHub: GitHub,
): Promise<RunnerReply<"issues">> {
  const env = await environmentById(context, environment);
  const { repository } = await requireGitHub(cwd, env, "--issues");
  const where = `${repository.owner}/${repository.name}`;
  const all = await readIssues({ gitHub, repository, env }, label).catch((error: unknown) => {
    if (!(error instanceof GitHubError)) throw error;
    throw new Refusal(
      `The issues of ${where} cannot be read: ${error.message.replace(/\.$/, "")}. Try again once they can.`,
    );
  });
  if (all === null) {
    throw new Refusal(
      `${where} has no label ${JSON.stringify(label)}. \`gh label list\` shows those that it has.`,
    );
  }
  const isKnown = new Set(known);
  const fresh = all.filter(({ url }) => !isKnown.has(url));
  let room = REPLY_SIZE_MAX_BYTES;
  const issues = fresh
    .map(({ title, body, ...issue }) => ({
      ...issue,
      title: oneLine(title, TITLE_LENGTH_MAX),
      body: excerpt(body.replace(CODE_OR_HIDDEN, "$1"), BODY_LENGTH_MAX),
    }))
    .filter((issue) => {
      room -= encodedSize(JSON.stringify(issue));
      return room >= 0;
    });
  return { issues, hasMore: issues.length < fresh.length };
}

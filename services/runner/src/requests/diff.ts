// One page of what a session has changed. The first page fixes the whole diff in a file, from which the rest come.
import { createReadStream, createWriteStream } from "node:fs";
import { open, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import {
  landedRanges,
  latestItem,
  nameOf,
  reviewId,
  type Session,
  targetName,
  targetOf,
  worktreeOf,
} from "@bestir/core";
import {
  fetchCommit,
  Git,
  type Range,
  rangeOfWorktree,
  rangeSince,
  topOf,
  writeDiff,
} from "@bestir/git";
import { ifPresent, listFolder, makeFolder, newId, PRIVATE_FILE_MODE } from "@bestir/machine";
import {
  type DiffPage,
  type DiffQuery,
  messageOf,
  PAGE_LENGTH_MAX,
  Refusal,
} from "@bestir/protocol";
import type { ServiceContext } from "@bestir/runtime";

/** How long a reader may take over all the pages. */
const KEPT_FOR_MS = 60 * 60 * 1_000;
const NEWLINE = 0x0a;

interface Work {
  readonly ranges: Range[];
  readonly note: string | null;
}

export async function diffPage(
  { home, env }: ServiceContext,
  session: Session,
  query: DiffQuery,
): Promise<DiffPage> {
  const folder = join(home.run, "diffs");
  const [id = newId(), offset = "0"] = query.cursor?.split(".") ?? [];
  const file = join(folder, `${session.id}-${id}`);
  if (query.cursor !== undefined)
    return { ...(await pageOf(file, id, Number(offset))), note: null };

  await makeFolder(folder);
  await removeOld(folder);
  try {
    const work = query.review ? workUnderReview(session, query.review) : await workOf(env, session);
    await (await open(file, "w", PRIVATE_FILE_MODE)).close();
    for (const range of work.ranges) {
      await writeDiff(env, range, `${file}.part`, query.stat === true);
      await pipeline(createReadStream(`${file}.part`), createWriteStream(file, { flags: "a" }));
    }
    return { ...(await pageOf(file, id, 0)), note: work.note };
  } catch (error) {
    if (error instanceof Refusal) throw error;
    throw new Refusal(
      `git cannot show the work of ${nameOf(session)} (${messageOf(error)}). Check that its repository is still there.`,
    );
  } finally {
    await rm(`${file}.part`, { force: true });
  }
}

/** What a person approves is the commit that will land, whatever has become of the files since. */
function workUnderReview(session: Session, review: string): Work {
  const { commit, change } =
    session.items
      .flatMap(({ submissions }) => [...submissions.values()])
      .find(({ report }) => reviewId(report) === review) ?? {};
  if (commit === undefined || change === undefined)
    throw new Refusal(`${nameOf(session)} has no such review. \`bestir inbox\` lists them.`);
  const folder = worktreeOf(session)?.repository ?? session.spec.cwd;
  return { ranges: [{ folder, from: change.from, to: commit }], note: null };
}

async function workOf(env: NodeJS.ProcessEnv, session: Session): Promise<Work> {
  const worktree = worktreeOf(session);
  const startedAt = session.attempts[0]?.entry.at;
  if (startedAt === undefined) return { ranges: [], note: "It has not started." };
  if (worktree === undefined) {
    const range = await rangeSince(env, session.spec.cwd, startedAt);
    if (range === null) {
      throw new Refusal(
        `${nameOf(session)} works in no git repository, so it has no diff. \`bestir log\` shows what it did.`,
      );
    }
    const note =
      "It has no worktree of its own, so this is all that has changed in its checkout since the commit that it started from, by anyone.";
    return { ranges: [range], note };
  }
  const item = latestItem(session);
  const target = targetOf(item);
  const landed = landedRanges(session).map((range) => ({ ...range, folder: worktree.repository }));
  if (target?.pr && target.remote !== null) {
    // After a squash no branch holds the pushed commits, so git drops them in time. GitHub keeps them.
    const git = new Git(topOf(worktree.repository), env);
    for (const { to } of landed) await fetchCommit(git, target.remote, to);
  }
  const open = item.landed
    ? null
    : await rangeOfWorktree(env, worktree, target ? targetName(target) : worktree.baseRef);
  const ranges = open === null ? landed : [...landed, open];
  if (ranges.length === 0) {
    throw new Refusal(
      `The worktree and the branch ${worktree.branch} of ${nameOf(session)} have both gone. \`bestir log\` shows what it did.`,
    );
  }
  const note =
    ranges.length > 1
      ? "Each piece of its work that has landed is shown in turn, and then any that has not."
      : null;
  return { ranges, note };
}

/** A page ends with a line where it can, and else with a whole character. */
async function pageOf(path: string, id: string, offset: number): Promise<Omit<DiffPage, "note">> {
  const file = await ifPresent(open(path, "r"));
  if (file === null)
    throw new Refusal("That diff is no longer kept. Read it again from its start.");
  const { buffer, bytesRead } = await file
    .read(Buffer.alloc(PAGE_LENGTH_MAX + 1), 0, PAGE_LENGTH_MAX + 1, offset)
    .finally(() => file.close());
  if (bytesRead <= PAGE_LENGTH_MAX) {
    // Only a diff of one page can go at once. The last of several may be asked for again.
    if (offset === 0) await rm(path);
    return { text: buffer.toString("utf8", 0, bytesRead), cursor: null };
  }
  const end =
    buffer.lastIndexOf(NEWLINE, PAGE_LENGTH_MAX - 1) + 1 ||
    Math.max(
      buffer.findLastIndex((byte) => (byte & 0xc0) !== 0x80),
      1,
    );
  return { text: buffer.toString("utf8", 0, end), cursor: `${id}.${offset + end}` };
}

async function removeOld(folder: string): Promise<void> {
  for (const path of (await listFolder(folder)).map((name) => join(folder, name))) {
    const writtenAt = (await ifPresent(stat(path)))?.mtimeMs ?? 0;
    if (Date.now() - writtenAt > KEPT_FOR_MS) await rm(path, { force: true });
  }
}

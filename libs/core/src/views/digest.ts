// The morning after, on one screen.
import { type Digest, NAME_LENGTH_MAX, type SessionView } from "@bestir/protocol";
import { hasOutcome } from "../sessions/status.ts";
import { describeCost, LIST_PRICE_NOTE, whyCostIsUnknown } from "../stats/cost.ts";
import { oneLine } from "../text.ts";

export const DIGEST_PERIOD_MS = 24 * 60 * 60 * 1_000;
const LINE_LENGTH_MAX = 100;
/** The lines that its lists share. Each list gets two at the least. */
const LINES_MAX = 24;

export type DigestLists = Pick<Digest, "landed" | "unmerged" | "failed" | "done" | "going">;

interface DigestSection {
  readonly list: keyof DigestLists;
  readonly heading: string;
  /** What a person would run next. */
  readonly command: string;
  detail(session: SessionView): string;
}

const summary = (session: SessionView): string => session.summary;

export const DIGEST_SECTIONS: readonly DigestSection[] = [
  {
    list: "landed",
    heading: "Landed",
    command: "bestir diff ID",
    detail: (one) => `${one.landed?.slice(0, 10)} ${one.summary}`,
  },
  {
    list: "unmerged",
    heading: "Finished, and merged nowhere",
    command: "bestir land ID",
    detail: (one) => `${one.worktreeBranch}`,
  },
  { list: "failed", heading: "Failed", command: "bestir why ID", detail: summary },
  { list: "done", heading: "Done", command: "bestir log ID", detail: summary },
  {
    list: "going",
    heading: "Still going",
    command: "bestir ls",
    detail: (one) => `${one.status}. ${one.awaited ? `For ${one.awaited}` : one.summary}`,
  },
];

/** Each session stands in one list at most. A plan that has ended, and a reviewer, are told by their tasks. */
export function digestLists(
  sessions: readonly SessionView[],
  unmerged: readonly string[],
  since: number,
): DigestLists {
  const lists: DigestLists = { landed: [], unmerged: [], failed: [], done: [], going: [] };
  const listOf = ({
    id,
    status,
    landed,
    lastActivityAt,
    agent,
    reviews,
  }: SessionView): keyof DigestLists | null => {
    if (reviews) return null;
    if (!hasOutcome(status)) return "going";
    const hasFailed = status === "failed" || status === "aborted";
    if (lastActivityAt >= since && hasFailed && agent !== "plan") return "failed";
    if (unmerged.includes(id)) return "unmerged";
    if (lastActivityAt < since || (status !== "done" && status !== "skipped") || agent === "plan")
      return null;
    return landed === null ? "done" : "landed";
  };
  for (const session of sessions) {
    const list = listOf(session);
    if (list !== null) lists[list].push(session);
  }
  return lists;
}

export function describeDigest(digest: Digest): string {
  const named = ({ name, id }: { name: string; id: string }): string =>
    `${oneLine(name, NAME_LENGTH_MAX / 2)} (${id})`;
  const sections: [heading: string, command: string, lines: string[]][] = [
    [
      "Needs you",
      "bestir inbox",
      digest.needsYou.map(
        ({ kind, session, terminal, text }) =>
          `${session === null ? `terminal ${terminal}` : named(session)}, ${kind}: ${text}`,
      ),
    ],
    ...DIGEST_SECTIONS.map(({ list, heading, command, detail }): [string, string, string[]] => [
      heading,
      command,
      digest[list].map((session) => `${named(session)}: ${detail(session)}`),
    ]),
    ["Outages", "bestir status", digest.outages.map(({ at, text }) => `${clock(at)}: ${text}`)],
  ];
  const filled = sections.filter(([, , all]) => all.length > 0);
  const share = shareOf(filled.map(([, , all]) => all.length));
  const parts = filled.map(([heading, command, all]) => {
    const shown =
      all.length > share
        ? [...all.slice(0, share - 1), `… and ${all.length - share + 1} more`]
        : all;
    return [
      `${heading}: ${all.length} (${command})`,
      ...shown.map((line) => `  ${oneLine(line, LINE_LENGTH_MAX)}`),
    ].join("\n");
  });
  const { cost } = digest;
  const models = cost.models.map((one) => `${one.model} ${describeCost(one)}`).join(", ");
  const money = [
    `Cost: ${describeCost(cost)}${models && ` (${models})`}. ${LIST_PRICE_NOTE}`,
    ...whyCostIsUnknown(cost),
  ];
  const calm = digest.needsYou.length === 0 ? " Nothing needs you." : "";
  return [`Since ${clock(digest.since)}.${calm}`, ...parts, money.join("\n")].join("\n");
}

/** The most lines that each list may have, so that all fit. What short ones leave goes to the long ones. */
function shareOf(lengths: readonly number[]): number {
  let share = LINES_MAX;
  while (share > 2 && lengths.reduce((sum, length) => sum + Math.min(length, share), 0) > LINES_MAX)
    share--;
  return share;
}

function clock(at: number): string {
  const fields = {
    weekday: "short",
    day: "numeric",
    month: "short",
    hour: "2-digit",
    minute: "2-digit",
  } as const;
  return new Date(at).toLocaleString("en-GB", fields);
}

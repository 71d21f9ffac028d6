import { describeRunning, type Member, type OverviewRow, plainText } from "@bestir/core";
import type { VNode } from "preact";
import { useCheckout } from "../gateway/hooks.ts";
import { usePage } from "../page.ts";
import { Icon } from "../parts/icon.tsx";
import { MemberState, nameOf } from "../parts/member.tsx";
import { PullRequest } from "../parts/pull-request.tsx";
import { Age, inLocalTime } from "../parts/time.tsx";
import { Tokens } from "../parts/tokens.tsx";

export const COLUMNS = {
  name: "Name",
  status: "Status",
  doing: "Doing",
  host: "Host",
  branch: "Branch",
  pr: "PR",
  tokens: "Tokens",
  active: "Active",
} as const;

export const rowId = (key: string): string => `row-${key}`;

interface RowProps {
  readonly row: OverviewRow;
  readonly height: number;
  readonly folded: boolean;
  readonly atCursor: boolean;
  readonly onPick: (key: string) => void;
}

/**
 * A component that reads signals renders again only when those or its props change, not on each
 * scroll.
 */
export function Row({ row, height, folded, atCursor, onPick }: RowProps): VNode {
  const { address, layout, unread } = usePage();
  const { member, depth, descendants, needing } = row;
  const { key, session, terminal, activeAt, checkout } = member;
  useCheckout(session);
  const branch = plainText(checkout?.branch ?? "");
  const isUnread = session !== null && unread.has(session);
  const marks = {
    row: true,
    cursor: atCursor,
    unread: isUnread,
    context: !row.wanted,
    urgent: member.urgency === "attention" && session?.status !== "failed",
  };

  function onClick({ target }: MouseEvent): void {
    onPick(key);
    const onFold = descendants > 0 && target instanceof Element && target.closest(".fold");
    if (onFold) layout.fold(key, !folded);
    else address.go({ open: key });
  }

  return (
    // biome-ignore lint/a11y/useKeyWithClickEvents lint/a11y/useFocusableInteractive: the tree has the focus and the keys, and names this row as its active descendant
    <div
      id={rowId(key)}
      class={Object.entries(marks)
        .flatMap(([mark, has]) => (has ? mark : []))
        .join(" ")}
      style={{ height: `${height}px`, "--depth": depth }}
      role="treeitem"
      aria-level={depth + 1}
      aria-posinset={row.place + 1}
      aria-setsize={row.siblings}
      aria-expanded={descendants > 0 ? !folded : undefined}
      aria-selected={address.place.value.open === key}
      onClick={onClick}
    >
      <span class="cell-name">
        <span class="fold">{descendants > 0 && <Icon name="chevron" />}</span>
        {session === null && <Icon name="terminal" />}
        <span class="name" title={nameOf(member)}>
          {nameOf(member)}
        </span>
        {folded && <span class="count">{descendants}</span>}
        {folded && needing > 0 && (
          <span
            class="state warn"
            role="img"
            aria-label={`${needing} below it ${needing === 1 ? "needs" : "need"} you`}
          >
            <Icon name="alert" />
            {needing}
          </span>
        )}
        {isUnread && <span class="dot" role="img" aria-label="unread" />}
      </span>
      <span class="cell-status">
        <MemberState member={member} />
      </span>
      <span class="cell-doing" title={doing(member)}>
        {doing(member)}
      </span>
      <span class="cell-host">{session === null ? terminal.host : session.host}</span>
      <span class="cell-branch" title={branch}>
        {branch}
      </span>
      <span class="cell-pr">{checkout && <PullRequest pr={checkout.pr} tabIndex={-1} />}</span>
      <span class="cell-tokens">
        {session && <Tokens session={session.id} withTree={folded} />}
      </span>
      <span class="cell-active">{activeAt !== null && <Age at={activeAt} />}</span>
    </div>
  );
}

function doing({ session, terminal }: Member): string {
  if (session === null) {
    const [running, folder] = [describeRunning(terminal), plainText(terminal.snapshot.cwd)];
    return running === "-" ? folder : `${running} in ${folder}`;
  }
  const { status, awaited, summary } = session;
  return status === "waiting" && awaited !== null ? `Waits for ${inLocalTime(awaited)}` : summary;
}

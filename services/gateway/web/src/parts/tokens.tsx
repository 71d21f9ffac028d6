import { describeTokens } from "@bestir/core";
import type { VNode } from "preact";
import { usePage } from "../page.ts";

const COMPACT = new Intl.NumberFormat("en-US", {
  notation: "compact",
  maximumSignificantDigits: 3,
});

export const compact = (count: number): string => COMPACT.format(count);

/** A session's tokens as last read. It is blank before the first reading, and without a model. */
export function Tokens({
  session,
  withTree,
}: {
  session: string;
  withTree: boolean;
}): VNode | null {
  const figures = usePage().figures.bySession.value.get(session);
  const tokens = withTree ? figures?.treeTokens : figures?.tokens;
  if (tokens === undefined || tokens.is === "none") return null;
  const title = "reason" in tokens ? `Unknown: ${tokens.reason}` : describeTokens(tokens);
  return (
    <span title={title}>
      {describeTokens(tokens, compact).replace("at least ", "≥").replace("unknown", "?")}
    </span>
  );
}

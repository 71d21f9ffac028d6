import { describeCost, describeTokens, LIST_PRICE_NOTE, whyCostIsUnknown } from "@bestir/core";
import type { Cost } from "@bestir/protocol";
import type { VNode } from "preact";
import { usePage } from "../page.ts";
import { Sentence } from "./text.tsx";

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

/** False for work that has used no model. */
export function hasCost({ models, unreadSessions }: Cost): boolean {
  return models.length + unreadSessions > 0;
}

/** A cost by model, with what kind of price that is, and how to mend any that is unknown. */
export function CostByModel({ cost }: { cost: Cost }): VNode {
  return (
    <div class="by-model">
      <dl>
        {cost.models.map((one) => (
          <div key={one.model}>
            <dt>{one.model}</dt>
            <dd>{describeCost(one)}</dd>
          </div>
        ))}
      </dl>
      {whyCostIsUnknown(cost).map((why) => (
        <p key={why} class="warn">
          <Sentence text={why} />
        </p>
      ))}
      <p class="faint">{LIST_PRICE_NOTE}</p>
    </div>
  );
}

import { describeCost, LIST_PRICE_NOTE, whyCostIsUnknown } from "@bestir/core";
import type { Cost } from "@bestir/protocol";
import type { VNode } from "preact";
import { Sentence } from "./notice.tsx";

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

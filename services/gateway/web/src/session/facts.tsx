import { oneLine, plainText } from "@bestir/core";
import type { Checkout, CheckResult } from "@bestir/protocol";
import type { ComponentChild, VNode } from "preact";
import { PullRequest, State } from "../parts/state.tsx";
import { Prose } from "../parts/text.tsx";

const CHECK_RUNS_SHOWN_MAX = 8;
const WORST_FIRST = ["fail", "pending", "pass"];

/** A fact with no value is left out. */
type Fact = readonly [name: string, value: ComponentChild, width?: "wide"];

export function Facts({ facts }: { facts: readonly Fact[] }): VNode {
  return (
    <dl class="facts">
      {facts.map(
        ([name, value, width]) =>
          value && (
            <div key={name} class={width}>
              <dt>{name}</dt>
              <dd>{typeof value === "string" ? plainText(value) : value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

export function checkoutFacts(checkout: Checkout | null): Fact[] {
  if (checkout === null) return [];
  const { pr } = checkout;
  const branch: Fact = ["Branch", checkout.branch];
  if (pr.kind !== "ok")
    return [branch, ["PR", pr.kind === "unavailable" && <PullRequest pr={pr} />]];
  const runs = pr.value.checkRuns.toSorted(
    (a, b) => WORST_FIRST.indexOf(a.outcome) - WORST_FIRST.indexOf(b.outcome),
  );
  const more = runs.length - CHECK_RUNS_SHOWN_MAX;
  const title = (
    <>
      <PullRequest pr={pr} /> {plainText(pr.value.title)}
    </>
  );
  const checks = (
    <ul class="runs">
      {runs.slice(0, CHECK_RUNS_SHOWN_MAX).map(({ name, outcome }, index) => (
        <li key={index} title={outcome}>
          <State state={outcome} iconOnly /> {plainText(name)}
          <span class="unseen">: {outcome}</span>
        </li>
      ))}
      {more > 0 && <li class="faint">and {more} more</li>}
    </ul>
  );
  return [branch, ["PR", title, "wide"], ["CI", runs.length > 0 && checks, "wide"]];
}

const TALLIED_LENGTH_MAX = 40;

const stateOf = ({ result, pending }: CheckResult) => (pending ? "pending" : result);

/** How each check stands, in a line. */
export function CheckTally({ checks }: { checks: readonly CheckResult[] }): VNode {
  return (
    <ul class="runs">
      {checks.map((one, index) => (
        <li key={index} title={plainText(one.summary)}>
          <State state={stateOf(one)} iconOnly /> {oneLine(one.check, TALLIED_LENGTH_MAX)}
          <span class="unseen">: {stateOf(one)}</span>
        </li>
      ))}
    </ul>
  );
}

/** What each check found when it last ran. */
export function Evidence({ checks }: { checks: readonly CheckResult[] }): VNode {
  return (
    <ul class="evidence" aria-label="Checks">
      {checks.map((one, index) => (
        <li key={index}>
          <State state={stateOf(one)} />
          <p>
            <code>{plainText(one.check)}</code>{" "}
            <span class="faint">· {plainText(one.summary)}</span>
          </p>
          {one.output !== "" && (
            <Prose text={one.output} lines={one.result === "pass" ? 2 : 10} as="output" />
          )}
        </li>
      ))}
    </ul>
  );
}

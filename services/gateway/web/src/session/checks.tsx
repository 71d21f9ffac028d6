import { oneLine, plainText } from "@bestir/core";
import type { CheckResult } from "@bestir/protocol";
import type { VNode } from "preact";
import { Prose } from "../parts/prose.tsx";
import { State, StateIcon } from "../parts/state.tsx";

const TALLIED_LENGTH_MAX = 40;

const stateOf = ({ result, pending }: CheckResult) => (pending ? "pending" : result);

/** How each check stands, in a line. */
export function CheckTally({ checks }: { checks: readonly CheckResult[] }): VNode {
  return (
    <ul class="runs">
      {checks.map((one, index) => (
        <li key={index} title={plainText(one.summary)}>
          <StateIcon state={stateOf(one)} /> {oneLine(one.check, TALLIED_LENGTH_MAX)}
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

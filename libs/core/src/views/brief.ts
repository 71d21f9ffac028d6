import type { SessionDetail } from "@bestir/protocol";
import { describeResult, isUnreadable } from "../checks/results.ts";
import { labelOf, listOf, oneLine, quote } from "../text.ts";

const QUOTE_LENGTH_MAX = 600;
const LINE_LENGTH_MAX = 300;

/** A session's state for an agent to read. What is unknown comes first, so that it is not missed. */
export function briefOf(session: SessionDetail): string {
  const { name, id, status, outcome, checks, items } = session;
  const item = items.at(-1);
  const awaited = outcome === null && awaitedOf(session);
  const said = outcome ?? item?.report;
  const lines = [
    ...unknownsOf(session).map((unknown) => `UNKNOWN: ${unknown}`),
    `${labelOf(name, id)} is ${status}.`,
    item?.prompt && `Task:\n${quote(item.prompt, QUOTE_LENGTH_MAX)}`,
    said?.text &&
      `${outcome ? "Outcome" : "Last report"}, ${said.kind}:\n${quote(said.text, QUOTE_LENGTH_MAX)}`,
    ...checks.map((check) => `Check, ${check.result}: ${describeResult(check)}`),
    checks.length === 0 && outcome?.evidence,
    awaited && `Waiting for: ${awaited}`,
    session.supersededBy && `Superseded by: ${session.supersededBy}`,
  ];
  return lines.filter(Boolean).join("\n");
}

function awaitedOf({ waitingOn, waits, checks, awaited }: SessionDetail): string | null {
  const named = [
    ...waitingOn.map((child) => labelOf(child.name, child.id)),
    ...waits.map(({ description }) => description),
  ];
  if (named.length > 0) return oneLine(listOf(named), LINE_LENGTH_MAX);
  // Checks have lines of their own.
  return checks.length === 0 ? awaited : null;
}

function unknownsOf({ status, host, checks, outcome, deadWakes }: SessionDetail): string[] {
  const unreadable = checks.filter(isUnreadable);
  return [
    status === "unknown" &&
      `what it is doing, since nothing is heard of it from host ${host}. That does not mean that it has died.`,
    ...(outcome === null
      ? unreadable.map((check) => `whether a check holds. ${describeResult(check)}.`)
      : []),
    deadWakes > 0 && `it has not heard ${deadWakes} of its wakes, which could not be delivered.`,
  ].filter((line) => typeof line === "string");
}

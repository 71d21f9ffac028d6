import { resolve } from "node:path";
import { parseDuration } from "@bestir/host";
import type { WaitRequest } from "@bestir/protocol";
import { UsageError } from "../exit.ts";
import { type OutputFlags, print } from "../output/print.ts";
import { withClient } from "../with-client.ts";

type Kind = Exclude<WaitRequest["kind"], "children">;

const FORMS = "ci, pr, time WHEN, file PATH, session ID or --all";
/** `Date.parse` takes much else, and guesses at it. */
const ISO_TIME = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)?$/;

export async function arm(
  kind: Kind | undefined,
  value: string | undefined,
  flags: OutputFlags & { all?: boolean; timeout?: number },
): Promise<void> {
  if ((kind === undefined) !== Boolean(flags.all)) throw new UsageError(`Await one of: ${FORMS}.`);
  const on = kind === undefined ? ({ kind: "children" } as const) : requestFor(kind, value);
  const wait = await withClient((client) => client.await(on, flags.timeout));
  print(flags, wait, ({ description, deadline }) => {
    const latest = new Date(deadline).toISOString();
    return `Waiting for ${description}. End your turn: you will be woken, by ${latest} at the latest.`;
  });
}

function requestFor(kind: Kind, value: string | undefined): WaitRequest {
  if (kind === "ci" || kind === "pr") {
    if (value === undefined) return { kind, cwd: process.cwd() };
    throw new UsageError(`await ${kind} takes no value. Run it where the branch is checked out.`);
  }
  if (value === undefined) throw new UsageError(`Await one of: ${FORMS}.`);
  if (kind === "file") return { kind, path: resolve(value) };
  if (kind === "session") return { kind, target: value };
  const afterMs = ISO_TIME.test(value) ? Date.parse(value) - Date.now() : parseDuration(value);
  if (afterMs !== null && !Number.isNaN(afterMs)) return { kind, afterMs };
  throw new UsageError("Write the time as a duration like 20m, or a date like 2027-01-31T09:00.");
}

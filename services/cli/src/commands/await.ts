import { resolve } from "node:path";
import type { WaitRequest } from "@bestir/protocol";
import { parseDuration } from "@bestir/settings";
import * as z from "zod";
import { UsageError } from "../exit.ts";
import { type OutputFlags, print } from "../output/print.ts";
import { withClient } from "../with-client.ts";

type Kind = Exclude<WaitRequest["kind"], "children" | "delay">;

const FORMS = "ci, pr, time WHEN, file PATH, session ID or --all";
/** `Date.parse` takes much else, and guesses at it. */
const IsoTime = z.iso.datetime({ local: true, offset: true });

export async function arm(
  kind: Kind | undefined,
  value: string | undefined,
  flags: OutputFlags & { all?: boolean; timeout?: number; key?: string },
): Promise<void> {
  if ((kind === undefined) !== Boolean(flags.all)) throw new UsageError(`Await one of: ${FORMS}.`);
  const on = kind === undefined ? ({ kind: "children" } as const) : waitRequestFor(kind, value);
  const wait = await withClient((client) => client.await(on, flags.timeout, { key: flags.key }));
  print(flags, wait, ({ description, deadline }) => {
    const latest = new Date(deadline).toISOString();
    return `Waiting for ${description}. End your turn: you will be woken, by ${latest} at the latest.`;
  });
}

export function waitRequestFor(kind: Kind, value: string | undefined): WaitRequest {
  if (kind === "ci" || kind === "pr") {
    if (value === undefined) return { kind, cwd: process.cwd() };
    throw new UsageError(`await ${kind} takes no value. Run it where the branch is checked out.`);
  }
  if (!value) throw new UsageError(`Await one of: ${FORMS}.`);
  if (kind === "file") return { kind, path: resolve(value) };
  if (kind === "session") return { kind, target: value };
  const ms = parseDuration(value);
  if (ms !== null) return { kind: "delay", ms };
  const time = value.replace(" ", "T").replace(/T\d\d:\d\d(?!:)/, "$&:00");
  if (IsoTime.safeParse(time).success) return { kind, at: Date.parse(time) };
  throw new UsageError("Write the time as a duration like 20m, or a date like 2027-01-31T09:00.");
}

import * as z from "zod";
import { FORMAT_VERSION } from "./format.ts";
import { InboxEntry } from "./inbox.ts";
// Apart from the inbox and alerts, so that reading the settings builds no schema of theirs.
import { OutcomeKind } from "./report.ts";

/**
 * Most urgent first. `blocked` is a session with no parent to tell, or one that no parent could
 * help: its login has failed, or a check cannot be read. `failure` is a session with no parent to hear it.
 */
export const InboxKind = z.enum(["question", "dialog", "blocked", "dead-wake", "failure"]);
export type InboxKind = z.infer<typeof InboxKind>;

/**
 * What needs a person, how a top-level session ended, or that a process of the stack went down.
 * The inbox's `failure` is `failed` here.
 */
export const AlertKind = z.enum([
  ...InboxKind.exclude(["failure"]).options,
  ...OutcomeKind.exclude(["superseded"]).options,
  "outage",
]);
export type AlertKind = z.infer<typeof AlertKind>;

/** What a webhook or a command is given. Every try of one alert has the same `id`. */
export const Alert = InboxEntry.extend({
  v: z.literal(FORMAT_VERSION),
  kind: AlertKind,
  /** One line, with the session's name in it. */
  title: z.string(),
});
export type Alert = z.infer<typeof Alert>;

import * as z from "zod";
import { FORMAT_VERSION } from "./format.ts";
import { InboxEntry, InboxKind } from "./inbox.ts";
import { OutcomeKind } from "./report.ts";

/** What needs a person, or how a top-level session ended. The inbox's `failure` is `failed` here. */
export const AlertKind = z.enum([
  ...InboxKind.exclude(["failure"]).options,
  ...OutcomeKind.exclude(["superseded"]).options,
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

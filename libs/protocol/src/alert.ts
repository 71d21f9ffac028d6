import * as z from "zod";
import { AlertKind } from "./attention.ts";
import { FORMAT_VERSION } from "./format.ts";
import { InboxEntry } from "./inbox.ts";

/** What a webhook or a command is given. Every try of one alert has the same `id`. */
export const Alert = InboxEntry.extend({
  v: z.literal(FORMAT_VERSION),
  kind: AlertKind,
  /** One line, with the session's name in it. */
  title: z.string(),
});
export type Alert = z.infer<typeof Alert>;

import { type Cadence, messageOf, NAME_LENGTH_MAX } from "@bestir/protocol";
import { Cron } from "croner";
import { oneLine } from "../text.ts";

const CAUSE_LENGTH_MAX = 160;
/** Five fields or a nickname. The library would also take a text with a colon, as a single date. */
const CRON_SHAPE = /^(@\w+|[^\s:]+(\s+[^\s:]+){4})$/;
const CRON_EXAMPLE = "Write minute, hour, day, month and weekday, like '0 9 * * 1-5'.";

/** The first tick after `time`, or null if there is none. Intervals are counted from `origin`. */
export function tickAfter(cadence: Cadence, origin: number, time: number): number | null {
  if (cadence.kind === "interval") {
    return origin + (Math.floor((time - origin) / cadence.everyMs) + 1) * cadence.everyMs;
  }
  // With no function to call, this sets no timer.
  const cron = new Cron(cadence.expression, { timezone: cadence.timezone, mode: "5-part" });
  return cron.nextRun(new Date(time))?.getTime() ?? null;
}

/** Why a cadence would never tick, or null if it would. */
export function faultOfCadence(cadence: Cadence, now: number): string | null {
  if (cadence.kind === "interval") return null;
  const shown = (text: string): string => JSON.stringify(oneLine(text, NAME_LENGTH_MAX));
  if (!isTimezone(cadence.timezone)) {
    return `There is no time zone ${shown(cadence.timezone)}. Name one like Europe/Paris or UTC.`;
  }
  const expression = shown(cadence.expression);
  if (!CRON_SHAPE.test(cadence.expression)) return `${expression} is not cron. ${CRON_EXAMPLE}`;
  try {
    if (tickAfter(cadence, now, now) !== null) return null;
    return `${expression} names a day that never comes. ${CRON_EXAMPLE}`;
  } catch (error) {
    const cause = oneLine(messageOf(error), CAUSE_LENGTH_MAX).replace(/^Cron\w*: |\.$/g, "");
    return `${expression} is not cron (${cause}). ${CRON_EXAMPLE}`;
  }
}

function isTimezone(timeZone: string): boolean {
  try {
    new Intl.DateTimeFormat("en", { timeZone });
    return true;
  } catch {
    return false;
  }
}

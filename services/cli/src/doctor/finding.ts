import { messageOf } from "@bestir/protocol";

/** From best to worst. `unknown` is a check that could not run. */
export const LEVELS = ["ok", "warn", "unknown", "fail"] as const;
export type Level = (typeof LEVELS)[number];

export interface Finding {
  /** What was looked at. */
  readonly check: string;
  readonly level: Level;
  readonly detail: string;
  /** Null only when all is well. */
  readonly fix: string | null;
}

export const RESTART = "Run `bestir down`, then `bestir up --detach`. Agents keep running.";

export function ok(check: string, detail: string): Finding {
  return { check, level: "ok", detail, fix: null };
}

export function found(
  level: Exclude<Level, "ok">,
  check: string,
  detail: string,
  fix: string,
): Finding {
  return { check, level, detail, fix };
}

/** A check that throws has found nothing out, and does not keep the others from running. */
export async function attempt(
  check: string,
  run: () => Finding[] | Promise<Finding[]>,
): Promise<Finding[]> {
  try {
    return await run();
  } catch (error) {
    const detail = `Could not be checked: ${messageOf(error).replace(/\.?$/, ".")}`;
    return [found("unknown", check, detail, "Mend that, and run `bestir doctor` again.")];
  }
}

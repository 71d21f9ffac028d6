import { styleText } from "node:util";
import type { SessionStatus, WakeState } from "@bestir/protocol";
import ms from "ms";

type Style = Parameters<typeof styleText>[0];

const STYLES: Partial<Record<SessionStatus | WakeState, Style>> = {
  working: "cyan",
  waiting: "blue",
  blocked: "yellow",
  unknown: "yellow",
  done: "green",
  answered: "green",
  failed: "red",
  dead: "red",
  aborted: "dim",
  suppressed: "dim",
};

export function styled(style: Style | undefined, text: string): string {
  const colours = process.stdout.isTTY && process.stdout.hasColors();
  return style !== undefined && colours ? styleText(style, text) : text;
}

export function styledState(state: SessionStatus | WakeState): string {
  return styled(STYLES[state], state);
}

/** How long ago, as `5s` or `2h`. */
export function age(at: number): string {
  const elapsedMs = Date.now() - at;
  return elapsedMs < 1_000 ? "0s" : ms(elapsedMs);
}

import type { TokenCounts, Tokens } from "@bestir/protocol";
import type { WakeFigures } from "./summary.ts";
import type { TokenSum } from "./tokens.ts";

/** What is known of the tokens: all of them, or a floor. */
export function countedTokens(tokens: Tokens | TokenSum): TokenCounts | null {
  return tokens.is === "known" ? tokens : "atLeast" in tokens ? tokens.atLeast : null;
}

export function tokenFloor(tokens: Tokens | TokenSum): number {
  const counts = countedTokens(tokens);
  return counts === null ? 0 : counts.input + counts.output + counts.cacheRead + counts.cacheWrite;
}

export function describeTokens(
  tokens: Tokens | TokenSum,
  spell: (count: number) => string = describeCount,
): string {
  if (tokens.is === "none") return "-";
  const floor = tokenFloor(tokens);
  if (tokens.is === "known") return spell(floor);
  return floor > 0 ? `at least ${spell(floor)}` : "unknown";
}

export function describeChangedNothing({ changedNothing }: WakeFigures): string {
  const { count, of, unknown, share } = changedNothing;
  const known =
    share === null
      ? []
      : `${describeCount(count)} of ${describeCount(of)} (${describeShare(share)})`;
  return [known, unknown > 0 ? `${describeCount(unknown)} unknown` : []].flat().join(", ") || "-";
}

export function describeCount(value: number): string {
  return value.toLocaleString("en-US");
}

export function describeShare(share: number): string {
  return `${Math.round(share * 100)}%`;
}

export function describeLatency(milliseconds: number): string {
  return milliseconds < 1_000 ? `${milliseconds}ms` : `${(milliseconds / 1_000).toFixed(1)}s`;
}

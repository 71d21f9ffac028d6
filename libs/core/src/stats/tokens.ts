import type { TokenCounts, TokenSum, Tokens } from "@bestir/protocol";

export const NO_TOKENS: TokenCounts = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

/** Combines two counts field by field, by default as their sum. */
export function combineCounts(
  a: TokenCounts,
  b: TokenCounts,
  combine: (a: number, b: number) => number = (x, y) => x + y,
): TokenCounts {
  return {
    input: combine(a.input, b.input),
    output: combine(a.output, b.output),
    cacheRead: combine(a.cacheRead, b.cacheRead),
    cacheWrite: combine(a.cacheWrite, b.cacheWrite),
  };
}

export function sumOfOne(tokens: Tokens): TokenSum {
  if (tokens.is !== "unknown") return tokens;
  return { is: "unknown", unknownSessions: 1, atLeast: NO_TOKENS };
}

export function addSums(a: TokenSum, b: TokenSum): TokenSum {
  if (a.is === "none") return b;
  if (b.is === "none") return a;
  const floor = (sum: typeof a): TokenCounts => (sum.is === "known" ? sum : sum.atLeast);
  const unknown = (sum: typeof a): number => (sum.is === "known" ? 0 : sum.unknownSessions);
  const counts = combineCounts(floor(a), floor(b));
  const unknownSessions = unknown(a) + unknown(b);
  return unknownSessions === 0
    ? { is: "known", ...counts }
    : { is: "unknown", unknownSessions, atLeast: counts };
}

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
  format: (count: number) => string = describeCount,
): string {
  if (tokens.is === "none") return "-";
  const floor = tokenFloor(tokens);
  if (tokens.is === "known") return format(floor);
  return floor > 0 ? `at least ${format(floor)}` : "unknown";
}

export function describeCount(value: number): string {
  return value.toLocaleString("en-US");
}

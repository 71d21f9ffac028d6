export * from "./effects.ts";
export * from "./facts.ts";
export * from "./only-looks.ts";
export * from "./summary.ts";
export * from "./tokens.ts";
export * from "./words.ts";
